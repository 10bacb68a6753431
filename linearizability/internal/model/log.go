package model

import (
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

// Append is the write of one message.
type Append struct {
	Span
	// Read is when it was first read, or Never.
	Read time.Duration
}

// Offsets become dense ranks, so that the state is one integer, the length of
// the log, and only one append is ever legal. That keeps porcupine from searching.
type (
	appendAt int
	readOf   int
)

// Log models appends that are given in the order of the log. Label names one of them.
func Log(appends []Append, label func(i int) string) *Window {
	w := &Window{ops: make([]porcupine.Operation, 0, len(appends)+len(appends)/8), model: porcupine.Model{
		Init: func() any { return 0 },
		Step: stepLog,
		DescribeOperation: func(input, _ any) string {
			if rank, isRead := input.(readOf); isRead {
				return "read " + label(int(rank))
			}
			return "append " + label(int(input.(appendAt)))
		},
		DescribeState: func(state any) string { return fmt.Sprintf("the log holds %d of these messages", state) },
	}}
	lastRead := -1
	for rank, a := range appends {
		w.add(appendAt(rank), a.Span)
		// A log only grows, so a read is as good as its last instant, and the
		// reads of one poll are as good as the highest.
		switch {
		case a.Read == Never:
		case lastRead >= 0 && w.ops[lastRead].Call == a.Read.Microseconds():
			w.ops[lastRead].Input = readOf(rank)
		default:
			lastRead = len(w.ops)
			w.add(readOf(rank), Span{a.Read, a.Read})
		}
	}
	return w
}

func stepLog(state, input, _ any) (bool, any) {
	length := state.(int)
	if rank, isRead := input.(readOf); isRead {
		return int(rank) < length, state
	}
	if int(input.(appendAt)) != length {
		return false, state
	}
	return true, length + 1
}
