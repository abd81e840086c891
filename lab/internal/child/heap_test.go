package child

import (
	"runtime"
	"testing"
)

func TestAgedHeapHasRoomForAWholeCycle(t *testing.T) {
	const size = 32 << 20
	live := make([]byte, size)
	var h Heap
	h.Age(0)
	_, before := h.Read()
	litter(size / 2)
	h.Read()
	runtime.GC()
	if _, after := h.Read(); before < 2*size || after > before+size/2 {
		t.Errorf("beside %d live bytes, the peak was %d and then %d", size, before, after)
	}
	runtime.KeepAlive(live)
}
