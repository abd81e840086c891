package list

import (
	"slices"
	"testing"
)

func TestInsertBeforeLinksBothWays(t *testing.T) {
	var l List[int]
	var nodes [3]Node[int]
	l.PushBack(&nodes[2], 2)
	l.InsertBefore(&nodes[0], 0, &nodes[2])
	l.InsertBefore(&nodes[1], 1, &nodes[2])
	forward, backward := slices.Collect(l.All()), slices.Collect(l.Backward())
	if !slices.Equal(forward, []int{0, 1, 2}) || !slices.Equal(backward, []int{2, 1, 0}) || l.Len() != 3 {
		t.Errorf("forward %v, backward %v, length %d", forward, backward, l.Len())
	}
}
