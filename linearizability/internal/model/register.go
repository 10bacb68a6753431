package model

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

// Commit is one write of a group's offset, with the fetches that returned it.
type Commit struct {
	Span
	// Offset is negative for the state before any commit.
	Offset  int64
	Fetches []Span
}

type (
	commitOf int
	fetchOf  int
)

// Register models a committed offset. It is a plain register, since a group may rewind.
func Register(commits []Commit) *Window {
	describe := func(i int) string {
		if i < 0 || commits[i].Offset < 0 {
			return "no offset"
		}
		return fmt.Sprintf("offset %d", commits[i].Offset)
	}
	w := &Window{model: porcupine.Model{
		Init: func() any { return -1 },
		Step: func(state, input, _ any) (bool, any) {
			if fetched, isFetch := input.(fetchOf); isFetch {
				return int(fetched) == state.(int), state
			}
			return true, int(input.(commitOf))
		},
		DescribeOperation: func(input, _ any) string {
			if fetched, isFetch := input.(fetchOf); isFetch {
				return "fetch " + describe(int(fetched))
			}
			return "store " + describe(int(input.(commitOf)))
		},
		DescribeState: func(state any) string { return describe(state.(int)) },
	}}
	for i, c := range commits {
		w.add(commitOf(i), c.Span)
		for _, fetch := range c.Fetches {
			w.add(fetchOf(i), fetch)
		}
	}
	return w
}
