package model

import "github.com/anishathalye/porcupine"

// Action is something done to a message in a queue.
type Action uint8

// The actions.
const (
	Publish Action = iota
	Deliver
	Requeue
	Acknowledge
	DeadLetter
)

// Step is an action that is known to have taken effect.
type Step struct {
	Span
	Action Action
}

type messageState uint8

const (
	unsent messageState = iota
	ready
	held
	acknowledged
	dead
)

var message = porcupine.Model{
	Init: func() any { return unsent },
	Step: stepMessage,
	DescribeOperation: func(input, _ any) string {
		return [...]string{"publish", "deliver", "nack", "ack", "dead-letter"}[input.(Action)]
	},
	DescribeState: func(state any) string {
		return [...]string{"not sent", "ready", "held", "acknowledged", "dead"}[state.(messageState)]
	},
}

// Message models the life of one message in one queue.
func Message(steps []Step) *Window {
	w := &Window{model: message, ops: make([]porcupine.Operation, 0, len(steps))}
	for _, s := range steps {
		w.add(s.Action, s.Span)
	}
	return w
}

// A lease may run out at any moment, unseen. So whatever is legal for a ready
// message is legal for a held one, and a late settlement is legal for both.
func stepMessage(current, input, _ any) (bool, any) {
	state, action := current.(messageState), input.(Action)
	switch {
	case action == Deliver:
		return state == ready || state == held, held
	case state == acknowledged || state == dead:
		return true, state
	case action == Acknowledge:
		return true, acknowledged
	case action == DeadLetter:
		return true, dead
	case action == Publish && state == unsent, action == Requeue && state == held:
		return true, ready
	default:
		return true, state
	}
}
