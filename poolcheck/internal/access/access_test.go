package access

import (
	"slices"
	"testing"
)

var (
	own      = Field("T", "buf", true)
	borrowed = Field("T", "src", false)
)

func TestAPathIsOwnedWhileItLoadsOnlyFromKeptFields(t *testing.T) {
	for path, want := range map[Path]bool{
		"":                            true,
		Deref:                         true,
		borrowed:                      true,
		own + Deref + Element:         true,
		Arena + Deref:                 true,
		borrowed + Deref:              false,
		own + Deref + Element + Deref: false,
		own + Deref + Deref:           false,
		Deref + Deref:                 false,
	} {
		if path.Owned() != want {
			t.Errorf("%q: Owned is %v", string(path), !want)
		}
	}
}

func TestAPathComesApartIntoItsSteps(t *testing.T) {
	p := own + Deref + Element + borrowed
	if got := slices.Collect(p.Steps()); !slices.Equal(got, []Path{own, Deref, Element, borrowed}) || p.Len() != 4 {
		t.Errorf("got %q, and a length of %d", got, p.Len())
	}
	if p.First() != own || p.Last() != borrowed || Path("").First()+Path("").Last() != "" {
		t.Error("First or Last is wrong")
	}
	if p.Address() != p || (p+Deref).Address() != p || p.String() != ".buf[i].src" {
		t.Error("Address or String is wrong")
	}
}

func TestPathsAreComparedByWholeSteps(t *testing.T) {
	p := borrowed + Deref + Element
	if !p.Within(borrowed) || !p.Within("") || borrowed.Within(p) || p.Within(Field("T", "s", false)) {
		t.Error("Within is wrong")
	}
	if !p.EndsIn(Deref+Element) || p.EndsIn(borrowed) || Field("ST", "src", false).EndsIn(borrowed) {
		t.Error("EndsIn is wrong")
	}
	if !p.HasField() || (Arena + Deref + Element).HasField() {
		t.Error("HasField is wrong")
	}
}

func TestAPathThatIsTooLongStaysSo(t *testing.T) {
	var p Path
	for n := 1; n < 20; n++ {
		if p += own; p.TooLong() != (n > 6) {
			t.Fatalf("after %d steps, TooLong is %v", n, p.TooLong())
		}
	}
}

func TestAFieldIsTheSamePlaceWhetherOrNotItIsKnownToBeKept(t *testing.T) {
	if own.Place() != Field("T", "buf", false).Place() || own.Place() == Field("U", "buf", true).Place() || Deref.Place() == Element.Place() {
		t.Error("Place is wrong")
	}
	if !own.Kept() || Field("T", "kept", false).Kept() || own.Name() != "buf" {
		t.Error("Kept or Name is wrong")
	}
}
