package testbed

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/links"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/netns"
)

// system is a kind of broker, with options that have been checked.
type system interface {
	// plan chooses ports, and folders under the run's own.
	plan(run *footprint) (*plan, error)
}

// plan is all that it takes to start a cluster, or one of its nodes again.
type plan struct {
	software, version string
	settings          map[string]string
	// companions are services that the nodes need. They start first, in order.
	companions   []*member
	nodes        []*member
	readyTimeout time.Duration
	// routes, if the nodes were told to use any, carry all their traffic.
	routes []links.Route
	// sourceDir is a folder that containers must be able to read, or empty.
	sourceDir string
}

func (p *plan) members() []*member { return slices.Concat(p.companions, p.nodes) }

// member is one process of a cluster.
type member struct {
	name string
	// label names it in errors, and its log.
	label string
	// address is where clients reach it, and otherAddresses whatever else it listens on.
	address        string
	otherAddresses []string
	// bound is where it really listens, if a proxy has taken its address.
	bound string
	// namespace is nil if it shares the machine's network.
	namespace *netns.Namespace
	dir       string
	disk      disk
	// files, keyed by path, and then setup, come before the first start on an empty disk.
	files   map[string]string
	setup   []string
	command []string
	env     []string
	// image is for containers. It is empty if the run is to make one of the reference broker.
	image string
	// config says what command does, for a node of the reference broker.
	config broker.Config
	ready  probe
	// readyTimeout of zero means the plan's.
	readyTimeout time.Duration
	account      account
	// starting keeps it from being started twice.
	starting sync.Mutex
}

// probe returns nil once a process serves.
type probe func(context.Context, dialer) error
