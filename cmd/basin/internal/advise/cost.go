package advise

import (
	"cmp"
	"maps"
	"slices"
)

// A cost is what the profiles say about a place.
type cost struct {
	place
	site               *function
	lines              map[int64]weight
	bytes, live, count float64
	sizes              map[allocation]float64 // bytes
	cpu, allocating    float64                // nanoseconds; the second is part of the first
	shapes             map[role]float64       // allocating, by what is allocated; 0 is an object
}

type weight struct{ bytes, cpu float64 }

// An allocation is a size, in one instance of a generic function.
type allocation struct {
	function string
	size     int64
}

func (k *cost) costliestLine() int64 {
	return slices.MaxFunc(slices.Sorted(maps.Keys(k.lines)), func(a, b int64) int {
		return cmp.Or(cmp.Compare(k.lines[a].bytes, k.lines[b].bytes), cmp.Compare(k.lines[a].cpu, k.lines[b].cpu))
	})
}

// choose returns the recipe for the place, or nil if none would help. It also
// returns the name to write the recipe with, and what to add to its advice.
func (k *cost) choose(src *source) (r *recipe, name, caveat string) {
	r, name = k.recipe, k.name
	if k.bytes > 0 {
		switch {
		case k.live > k.bytes/2:
			return nil, "", ""
		case k.bytes < minRepeats*k.typicalSize():
			// Counting allocations would not do: one buffer takes dozens to grow.
			return nil, "", ""
		case (r == nil || !r.small) && k.typicalSize() < smallSize:
			return nil, "", ""
		}
	}
	switch {
	case r == missedBytes && k.typicalSize() > bufpoolMaxSize:
		r = oversized
	case k.madeElsewhere:
		caveat = " It is used on this line: change the line that makes it."
	case r == nil:
		made, found := src.constructs(frame{k.site, k.line})
		if !found {
			caveat = " The source was not found, so check the line: no pool helps one that makes a string or a closure."
			made = map[role]string{0: "", makingSlice: "", growingSlice: "", growingMap: ""}
		}
		r, name = k.byShape(made)
	}
	return r, name, caveat
}

// byShape chooses among the things that a line of the user's makes. A CPU profile
// shows which of them it allocates; an allocs profile hides that, but has sizes.
func (k *cost) byShape(made map[role]string) (_ *recipe, name string) {
	likely := []role{growingSlice, makingSlice, growingMap}
	if len(k.shapes) > 0 {
		shape := slices.MaxFunc(slices.Sorted(maps.Keys(k.shapes)), func(a, b role) int { return cmp.Compare(k.shapes[a], k.shapes[b]) })
		likely = []role{shape}
		if shape == makingSlice || shape == 0 { // with a constant size or no length, make passes for the other
			likely = append(likely, makingSlice, growingSlice)
		}
	} else if k.fixedSize() {
		likely = []role{0, makingSlice, growingSlice, growingMap}
	}
	for _, shape := range likely {
		switch name, ok := made[shape]; {
		case !ok:
		case shape == growingSlice:
			return appended, name
		case shape == growingMap:
			return filledMap, cmp.Or(name, "map[K]V")
		case shape == makingSlice && name == "byte":
			return madeBytes, name
		case shape == makingSlice:
			return madeSlice, name
		case shape == 0:
			return object, name
		}
	}
	return nil, ""
}

// fixedSize reports whether most bytes are in functions that allocate one size.
func (k *cost) fixedSize() bool {
	commonest := map[string]float64{}
	for a, bytes := range k.sizes {
		commonest[a.function] = max(commonest[a.function], bytes)
	}
	var fixed float64
	for _, bytes := range commonest {
		fixed += bytes
	}
	return fixed >= 0.9*k.bytes
}

// typicalSize returns the size of the allocation that an average byte is in.
func (k *cost) typicalSize() float64 {
	var sum float64
	for a, bytes := range k.sizes {
		sum += float64(a.size) * bytes
	}
	return share(sum, k.bytes)
}

func (k *cost) largest() (size int64) {
	for a := range k.sizes {
		size = max(size, a.size)
	}
	return size
}
