package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/basin/basin/lab/result"
)

// maxCauses bounds a result whose errors all read differently.
const maxCauses = 12

// causes counts errors by their text.
type causes []result.Cause

func (c *causes) add(message string) {
	find := func(text string) int {
		return slices.IndexFunc(*c, func(c result.Cause) bool { return c.Text == text })
	}
	text := fmt.Sprintf("%.200s", message)
	if find(text) < 0 && len(*c) >= maxCauses {
		text = "other causes"
	}
	if i := find(text); i >= 0 {
		(*c)[i].Count++
	} else {
		*c = append(*c, result.Cause{Text: text, Count: 1})
	}
}

// summary returns the commonest first.
func (c *causes) summary() []result.Cause {
	return slices.SortedStableFunc(slices.Values(*c), func(a, b result.Cause) int { return cmp.Compare(b.Count, a.Count) })
}
