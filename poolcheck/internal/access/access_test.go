package access

import (
	"bytes"
	"encoding/gob"
	"errors"
	"slices"
	"testing"
)

var (
	kept     = Field("T", "buf", true)
	borrowed = Field("T", "src", false)
)

func TestAPathIsOwnedWhileItLoadsOnlyFromKeptFields(t *testing.T) {
	for path, want := range map[Path]bool{
		Of():                            true,
		Of(Deref):                       true,
		Of(borrowed):                    true,
		Of(kept, Deref, Element):        true,
		Of(Arena, Deref):                true,
		Of(borrowed, Deref):             false,
		Of(kept, Deref, Element, Deref): false,
		Of(Deref, Deref):                false,
	} {
		if path.Owned() != want {
			t.Errorf("%q, of %d steps: Owned is %v", path, path.Len(), !want)
		}
	}
}

func TestPathsThatAreBuiltDifferentlyAreEqual(t *testing.T) {
	p := Of(kept, Deref, Element)
	for i, q := range []Path{Of(kept).Then(Deref, Element), Of(kept).Join(p.After(Of(kept))), p.Then(Deref).Address(), p.Then(kept).Head(3), p.Address()} {
		if q != p {
			t.Errorf("path %d is %q, of %d steps", i, q, q.Len())
		}
	}
}

func TestAPathLiesWithinItsStart(t *testing.T) {
	p := Of(kept, Deref, Element)
	if !p.Within(Of(kept)) || !p.Within(Of()) || Of(kept).Within(p) || !Of(kept).Overlaps(p) || p.Overlaps(Of(borrowed)) {
		t.Error("Within or Overlaps is wrong")
	}
	if !p.EndsIn(Of(Deref, Element)) || p.EndsIn(Of(kept)) || Of().Last() != (Step{}) {
		t.Error("EndsIn or Last is wrong")
	}
}

func TestAPathThatIsTooLongStaysSo(t *testing.T) {
	var p Path
	for n := 1; n < 3*maxLen; n++ {
		if p = p.Then(kept); p.TooLong() != (n > maxLen) {
			t.Fatalf("after %d steps, TooLong is %v", n, p.TooLong())
		}
	}
}

func TestAFieldIsTheSameWhetherOrNotItIsKnownToBeKept(t *testing.T) {
	if !kept.Same(Field("T", "buf", false)) || kept.Same(Field("U", "buf", true)) || Deref.Same(Element) {
		t.Error("Same is wrong")
	}
}

func TestAPathSurvivesTravelInAFact(t *testing.T) {
	type fact struct{ Paths []Path }
	sent := fact{[]Path{Of(), Of(kept, Deref, Element, borrowed), Of(Arena)}}
	var wire bytes.Buffer
	var got fact
	if err := errors.Join(gob.NewEncoder(&wire).Encode(sent), gob.NewDecoder(&wire).Decode(&got)); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(got.Paths, sent.Paths) || got.Paths[1].String() != ".buf[i].src" {
		t.Errorf("got %q", got.Paths)
	}
}
