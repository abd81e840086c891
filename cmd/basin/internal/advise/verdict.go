package advise

import (
	"slices"
	"strings"
)

var (
	stillInUse = &cause{advice: "most of it is still in use, so there is little to reuse"}
	tooRare    = &cause{advice: "it is allocated only a few times"}
	fewLarge   = &cause{advice: "most of its bytes are in a few large allocations"}
	tooSmall   = &cause{advice: "the values are too small for a pool to beat the allocator"}
)

// verdict decides which pool fits the place, or why none does.
func (k *cost) verdict() *cause {
	c := k.cause
	switch {
	case !k.own && c == libraryAllocation:
		return c
	case c.kind == Goroutine || c.kind == StackGrowth || c.kind == Connection || c.kind == PoolOverhead:
		return c
	case k.live > k.bytes/2:
		return stillInUse
	case k.bytes > 0 && k.allocations() < minRepeats:
		return tooRare
	case k.rareBytes() > k.bytes/2:
		return fewLarge
	case c == ownAllocation:
		return k.byShape()
	case c.kind == Buffer && k.bytes > 0 && k.meanSize() < smallSize:
		return tooSmall
	case c == libraryAllocation && k.holdsLibraryState():
		return libraryObject
	}
	return c
}

// byShape judges an allocation in the user's own code. An allocs profile
// hides the runtime's frames but has sizes; a CPU profile has the opposite.
func (k *cost) byShape() *cause {
	seen := shape(slices.Index(k.shapes[:], slices.Max(k.shapes[:])))
	switch {
	case seen == shapeString:
		return immutableString
	case seen == shapeBoxed:
		return boxed
	case k.bytes > 0:
		return k.bySize(seen)
	case seen == shapeTiny:
		return tooSmall
	case seen == shapeGrowing:
		return varyingBuffer
	case seen == shapeSlice:
		return madeSlice
	}
	return fixedObject
}

func (k *cost) bySize(seen shape) *cause {
	switch size, fixed := k.typicalSize(), k.fixedSize(); {
	case size <= tinySize, !fixed && k.meanSize() < smallSize:
		return tooSmall
	case !fixed:
		return varyingBuffer
	case size < smallSize:
		return smallObject
	case seen == shapeSlice:
		return fixedSlice
	}
	return fixedObject
}

// holdsLibraryState reports whether the user seems to hold what a library
// allocated: it came from a constructor, or is a large table in a dependency.
func (k *cost) holdsLibraryState() bool {
	pkg := packageOf(k.via)
	if strings.HasPrefix(k.via, pkg+".New") && !isBasinPool(pkg) {
		return k.bytes == 0 || k.typicalSize() >= minStateSize
	}
	return !isStandard(pkg) && !isBasinPool(pkg) && k.fixedSize() && k.meanSize() >= minStateSize
}

// fixedSize reports whether most bytes come from lines that each allocate one size.
func (k *cost) fixedSize() bool {
	var fixed float64
	for _, sizes := range k.sizes {
		var all, commonest float64
		for _, bytes := range sizes {
			all += bytes
			commonest = max(commonest, bytes)
		}
		if commonest >= 0.9*all {
			fixed += all
		}
	}
	return fixed > k.bytes/2
}

// typicalSize returns the size of the allocation that an average byte is in.
func (k *cost) typicalSize() float64 {
	var sum float64
	for _, sizes := range k.sizes {
		for size, bytes := range sizes {
			sum += float64(size) * bytes
		}
	}
	return share(sum, k.bytes)
}

func (k *cost) allocations() (n float64) {
	for _, count := range k.counts {
		n += count
	}
	return n
}

func (k *cost) meanSize() float64 { return share(k.bytes, k.allocations()) }

// rareBytes returns the bytes from lines that allocated too seldom for a pool.
func (k *cost) rareBytes() (bytes float64) {
	for a, sizes := range k.sizes {
		for _, b := range sizes {
			if k.counts[a] < minRepeats {
				bytes += b
			}
		}
	}
	return bytes
}

// repeats returns how often the place allocated: the count of the line that
// allocated the most bytes. The others may be sampled too thinly to trust.
func (k *cost) repeats() float64 {
	var most, repeats float64
	for a, sizes := range k.sizes {
		var bytes float64
		for _, b := range sizes {
			bytes += b
		}
		if bytes > most || bytes == most && k.counts[a] > repeats {
			most, repeats = bytes, k.counts[a]
		}
	}
	return repeats
}
