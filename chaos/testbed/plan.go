package testbed

import (
	"context"
	"fmt"
	"time"
)

// system is a kind of broker, with options that have been checked.
type system interface {
	// plan chooses ports, and folders under dataDir.
	plan(dataDir string) (*plan, error)
}

// plan is all that it takes to start a cluster, or one of its nodes again.
type plan struct {
	software, version string
	settings          map[string]string
	// companions are services that the nodes need. They start first, in order.
	companions   []*member
	nodes        []*member
	readyTimeout time.Duration
}

// member is one process of a cluster.
type member struct {
	name string
	// label names it in errors, and its log.
	label   string
	address string
	dir     string
	// files, keyed by path, and then setup, come once, before the first start.
	files   map[string]string
	setup   []string
	command []string
	env     []string
	ready   probe
	// readyTimeout of zero means the plan's.
	readyTimeout time.Duration
}

// probe returns nil once a process serves.
type probe func(context.Context) error

func systemFor(o Options) (system, error) {
	switch {
	case o.Nodes < 0:
		return nil, fmt.Errorf("cannot launch %d nodes", o.Nodes)
	case o.File != "":
		return newFromFile(o)
	case o.System == "reference":
		return newReference(o)
	case o.System == "kafka":
		return newKafka(o)
	default:
		return nil, fmt.Errorf("cannot launch %q; the systems are reference and kafka", o.System)
	}
}
