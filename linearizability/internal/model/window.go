// Package model owns the sequential specifications that porcupine checks: a
// partition's log, a group's committed offset and a message in a queue.
//
// Porcupine's memory is quadratic in the number of operations, so callers give
// it bounded windows. The models share no logic with the linear checks, which
// decide the same questions for the whole history.
package model

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// Never is the time of something that did not happen.
const Never = time.Duration(math.MaxInt64)

// Span is when an operation was invoked, and when it was known to have taken effect.
type Span struct{ From, To time.Duration }

// Result is what porcupine decided.
type Result uint8

// The results.
const (
	Legal Result = iota
	Illegal
	TimedOut
)

// Window is a few operations on one object.
type Window struct {
	model porcupine.Model
	ops   []porcupine.Operation
}

func (w *Window) add(input any, s Span) {
	w.ops = append(w.ops, porcupine.Operation{Input: input, Call: s.From.Microseconds(), Return: s.To.Microseconds()})
}

// Check searches for an order of the operations that fits their times and the model.
func (w *Window) Check(timeout time.Duration) Result {
	switch porcupine.CheckOperationsTimeout(w.model, w.ops, timeout) {
	case porcupine.Ok:
		return Legal
	case porcupine.Illegal:
		return Illegal
	default:
		return TimedOut
	}
}

// Draw returns porcupine's picture of an illegal window as an HTML page, and
// nothing for any other. The page shows operations as text but states as
// markup, so no model puts a user's words in a state.
func (w *Window) Draw(timeout time.Duration) string {
	w = w.withStart()
	w.assignRows()
	result, info := porcupine.CheckOperationsVerbose(w.model, w.ops, timeout)
	var page strings.Builder
	if result != porcupine.Illegal || porcupine.Visualize(w.model, info, &page) != nil {
		return ""
	}
	return page.String()
}

type start struct{}

// withStart adds a first operation that is always legal. Porcupine marks an
// illegal step only after a legal one.
func (w *Window) withStart() *Window {
	first := int64(math.MaxInt64)
	for i := range w.ops {
		first = min(first, w.ops[i].Call)
	}
	started := &Window{model: w.model, ops: append(slices.Clip(w.ops), porcupine.Operation{Input: start{}, Call: first - 2, Return: first - 1})}
	started.model.Step = func(state, input, output any) (bool, any) {
		if _, isStart := input.(start); isStart {
			return true, state
		}
		return w.model.Step(state, input, output)
	}
	started.model.DescribeOperation = func(input, output any) string {
		if _, isStart := input.(start); isStart {
			return "start"
		}
		return w.model.DescribeOperation(input, output)
	}
	return started
}

// assignRows keeps overlapping operations from being drawn over each other.
func (w *Window) assignRows() {
	slices.SortStableFunc(w.ops, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })
	var busyUntil []int64
	for i := range w.ops {
		op := &w.ops[i]
		op.ClientId = slices.IndexFunc(busyUntil, func(until int64) bool { return until < op.Call })
		if op.ClientId < 0 {
			op.ClientId, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[op.ClientId] = op.Return
	}
}
