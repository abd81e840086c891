package park

import (
	"testing"
	"time"

	"github.com/basin/basin/workpool/internal/goroutine"
)

// Package workpool tests that the yield breaks up a convoy.
func TestOnlyTheGiverOfABriefTurnYieldsAndOnlyOnce(t *testing.T) {
	const giver, other goroutine.ID = 1, 2
	for name, tc := range map[string]struct {
		turn time.Duration
		then func(*Convoy)
		due  bool
	}{
		"a brief turn":        {brief - 1, func(*Convoy) {}, true},
		"another has arrived": {0, func(c *Convoy) { c.Arrive(other) }, true},
		"a longer turn":       {brief, func(*Convoy) {}, false},
		"the next has woken":  {0, (*Convoy).Woke, false},
		"it has yielded":      {0, func(c *Convoy) { c.Arrive(giver) }, false},
	} {
		var c Convoy
		c.Took(tc.turn)
		c.Gave(giver)
		if tc.then(&c); (c.giver.Load() == uint64(giver)) != tc.due {
			t.Errorf("%s: a yield is due: %t", name, !tc.due)
		}
	}
}
