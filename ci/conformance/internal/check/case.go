// Package check owns how a conformance case is written and run: its
// connections, its assertions, its deadline and its outcome.
//
// A case talks to brokers at the wire level, with no client library between to
// retry or to hide an answer. An assertion that fails ends the case, and the
// failure shows the last request beside what Kafka answers and what came back.
package check

import (
	"context"
	"time"
)

// defaultDeadline is generous, since cases wait on conditions and only a failing one uses it up.
const defaultDeadline = 45 * time.Second

// Case is one behaviour of Apache Kafka.
type Case struct {
	// Name reads as a sentence. It is stable, since known-failures files list it.
	Name string
	// Why says why a client cares.
	Why string
	// StopsNodes cases run alone, on targets whose nodes can be controlled.
	StopsNodes bool
	// Malformed cases send what no client would, and are the likeliest to crash a
	// broker. They run last and alone, where a crash spoils no other outcome.
	Malformed bool
	// Deadline of zero means 45 s, or twice that for a case that stops nodes.
	Deadline time.Duration
	Run      func(*C)

	// Area is set by InArea.
	Area string
}

// ID is the case's full name.
func (c Case) ID() string { return c.Area + "/" + c.Name }

// InArea puts cases under a heading, such as "produce".
func InArea(area string, cases ...Case) []Case {
	for i := range cases {
		cases[i].Area = area
	}
	return cases
}

// Nodes controls a target's nodes, which are named by their broker ids.
type Nodes interface {
	Nodes() []string
	// Start returns once the node serves.
	Start(ctx context.Context, node string) error
	// Kill ends the node at once, keeping its data.
	Kill(ctx context.Context, node string) error
}
