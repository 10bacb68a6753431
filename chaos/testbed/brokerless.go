package testbed

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/chaos"
)

// brokerless is the http target, whose producers call its consumers. It has nothing to launch.
type brokerless struct{}

func newBrokerless(o Options) (system, error) {
	for _, fault := range o.Faults {
		if !fault.Layer().OfWorkload() {
			return nil, fmt.Errorf("%w: the fault %s strikes a broker, and http has none; try crash-consumer or slow-consumer", errors.ErrUnsupported, fault)
		}
	}
	if o.Nodes > 1 || len(o.Settings) > 0 {
		return nil, fmt.Errorf("%w: http has no broker, so neither nodes nor their settings", errors.ErrUnsupported)
	}
	return brokerless{}, nil
}

func (brokerless) plan(*footprint) (*plan, error) {
	return &plan{software: "HTTP, with no broker"}, nil
}

func (brokerless) form(context.Context, *Cluster) error { return nil }

func (brokerless) url(*Cluster) string { return "http://" }

func (brokerless) roles(*Cluster, string, string) chaos.Roles { return noRoles{} }

type noRoles struct{}

var errNoNodes = errors.New("there are no nodes")

func (noRoles) Find(context.Context, chaos.Selector, func() []string) ([]string, error) {
	return nil, errNoNodes
}

func (noRoles) Settle(context.Context) error { return nil }

func (noRoles) Evict(context.Context, []string, func() []string) error { return errNoNodes }
