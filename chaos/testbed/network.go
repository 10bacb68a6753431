package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/links"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/netns"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// firstFault returns the first of the faults that works on one of the layers, or nothing.
func (o Options) firstFault(layers ...chaos.Layer) chaos.Action {
	if i := slices.IndexFunc(o.Faults, func(a chaos.Action) bool { return slices.Contains(layers, a.Layer()) }); i >= 0 {
		return o.Faults[i]
	}
	return ""
}

func (o Options) proxied() bool { return o.firstFault(chaos.NetworkLayer, chaos.ProtocolLayer) != "" }

func checkNetwork(s system, o Options) error {
	if _, routesItself := s.(*reference); routesItself || !o.proxied() {
		return nil
	}
	trial, err := netns.New()
	if err != nil {
		return fmt.Errorf("%w: on any system but the reference broker, the fault %s needs Linux and root (%w)",
			errors.ErrUnsupported, o.firstFault(chaos.NetworkLayer, chaos.ProtocolLayer), err)
	}
	trial.Close()
	return nil
}

// wire puts a proxy on every link, if a fault needs one.
//
// A system that has no routes of its own gets a network namespace for each
// node, in which a proxy listens on every port of everybody else. So it is
// configured exactly as it would be without them, and has no other way out.
func (c *Cluster) wire(o Options) (err error) {
	if !o.proxied() || c.plan.routes != nil {
		return c.links.Add(c.plan.routes...)
	}
	for _, n := range c.plan.nodes {
		if n.namespace, err = c.runner.isolate(n); err != nil {
			return err
		}
	}
	var routes []links.Route
	for _, to := range c.plan.members() {
		for _, address := range to.addresses() {
			if to.namespace != nil {
				fromClients := route(chaos.Clients, nil, address, to, address)
				fromClients.Kafka = fromClients.Kafka && c.foreign == nil
				routes = append(routes, fromClients)
			}
			for _, from := range c.plan.nodes {
				if from != to {
					routes = append(routes, route(from.name, from.namespace, address, to, address))
				}
			}
		}
	}
	return c.links.Add(routes...)
}

func route(from string, at *netns.Namespace, listen string, to *member, target string) links.Route {
	return links.Route{
		From: from, To: to.name, Kafka: from == chaos.Clients && listen == to.address,
		Listen: func() (net.Listener, error) { return at.Listen(listen) },
		Dial:   func(ctx context.Context) (net.Conn, error) { return to.namespace.Dial(ctx, target) },
	}
}

func (c *Cluster) unwire() {
	c.links.Close()
	if c.plan != nil {
		for _, n := range c.plan.nodes {
			n.namespace.Close()
		}
	}
}

func (m *member) addresses() []string { return append([]string{m.address}, m.otherAddresses...) }

// dial passes by the proxies, so that the testbed's own questions neither meet a fault nor count as its bite.
func (c *Cluster) dial(ctx context.Context, _, address string) (net.Conn, error) {
	for _, m := range c.plan.members() {
		if address == m.address {
			return m.namespace.Dial(ctx, cmp.Or(m.bound, address))
		} else if slices.Contains(m.otherAddresses, address) {
			return m.namespace.Dial(ctx, address)
		}
	}
	return nil, fmt.Errorf("%s is not an address of this cluster", address)
}

// Impair implements chaos.Network, if Options.Faults had a fault of the network or the protocol.
func (c *Cluster) Impair(ctx context.Context, i chaos.Impairment) (chaos.Heal, error) {
	return c.links.Impair(ctx, i)
}

// Intercept implements chaos.Interceptor, on the same condition as Impair.
func (c *Cluster) Intercept(ctx context.Context, i chaos.Interception) (chaos.Heal, error) {
	return c.links.Intercept(ctx, i)
}
