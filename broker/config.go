package broker

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const (
	defaultListen   = "127.0.0.1:9092"
	anyLoopbackPort = "127.0.0.1:0"
	// maxNodes is a bound, since every node votes and talks to every other.
	maxNodes = 15
)

// Config describes a broker. Every field may be left out.
type Config struct {
	// Listen is the HOST:PORT to serve on, 127.0.0.1:9092 by default.
	// Port 0 picks a free port, which [Broker.Addr] reports.
	Listen string
	// Advertise is the HOST:PORT that clients are told to use. By default each
	// is told the address at which it reached the broker.
	Advertise string
	// DataDir is the folder for the broker's data, created if need be. By
	// default it is a temporary folder that [Broker.Close] removes.
	DataDir string
	// JournalDir is for tests of durability. In this folder, which must be on the
	// file system of DataDir but outside it, the broker notes what it has not
	// synced, so that [CutPower] can discard that. By default nothing is noted.
	JournalDir string
	// KillSwitch is for tests of crashes. By default there is none.
	KillSwitch *KillSwitch
	// Nodes above 1 runs a local cluster in this process, with ids from 1, in
	// place of NodeID and Peers. Its nodes take consecutive ports from those of
	// Listen and Advertise, or free ones for port 0, and each has a sub-folder
	// of DataDir. A folder keeps its number of nodes for good.
	Nodes int
	// NodeID is this node's broker id, 1 by default.
	NodeID int
	// Peers has, for each node id of a cluster, the HOST:PORT on which that node
	// listens for the others. Clients never use these. Every node needs the same
	// ids, its own among them. Without Peers the broker is alone.
	Peers map[int]string
	// Settings holds Kafka's broker settings by name, such as log.segment.bytes.
	// A topic config, such as flush.messages, sets the default for all topics.
	Settings map[string]string
	// Metrics is the HOST:PORT on which to serve /metrics for Prometheus,
	// /healthz and /readyz over HTTP, for all the nodes of this process. Port 0
	// picks a free port, which [Broker.MetricsAddr] reports. By default there is none.
	Metrics string
	// TLS has clients connect with TLS. It needs a certificate, and may ask for theirs.
	TLS *tls.Config
	// Users has a password for each name. With any, clients must log in with SASL
	// PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. Every user may do everything.
	Users map[string]string
	// PeerSecret is known to all nodes of a cluster and nobody else, and has at least
	// 16 bytes. With it they prove themselves to each other and encrypt their
	// traffic. Peers need it if there is TLS or Users; a local cluster makes its own.
	PeerSecret string
	// Logger receives the broker's log. Nil discards it.
	Logger *slog.Logger
}

// Validate reports the first bad address, unknown setting or bad value. It does no I/O.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

type resolvedNode struct {
	id        int32
	peers     map[int32]string
	listen    string
	advertise controller.Endpoint // zero if not given
	settings  *settings.Node
}

// resolve returns the nodes that this process is to run.
func (c Config) resolve() ([]resolvedNode, error) {
	switch {
	case c.Nodes < 0 || c.Nodes > maxNodes:
		return nil, fmt.Errorf("%d nodes: want a number from 1 to %d", c.Nodes, maxNodes)
	case c.Nodes > 1 && (c.NodeID != 0 || len(c.Peers) > 0):
		return nil, errors.New("a local cluster numbers and connects its own nodes, so it takes no node id and no peers")
	}
	if _, err := parseEndpoint(c.Metrics); c.Metrics != "" && err != nil {
		return nil, fmt.Errorf("metrics address %q: %w", c.Metrics, err)
	}
	if err := c.checkJournal(); err != nil {
		return nil, err
	}
	if err := c.checkSecurity(); err != nil {
		return nil, err
	}
	first, err := c.resolveNode()
	switch {
	case err != nil:
		return nil, err
	case c.Nodes > 1:
		return localCluster(first, c.Nodes)
	default:
		return []resolvedNode{first}, nil
	}
}

func localCluster(first resolvedNode, size int) ([]resolvedNode, error) {
	listen, _ := parseEndpoint(first.listen) // resolveNode has checked it
	if port := max(listen.Port, first.advertise.Port); int(port)+size-1 > math.MaxUint16 {
		return nil, fmt.Errorf("%d nodes take consecutive ports from %d, which runs past %d", size, port, math.MaxUint16)
	}
	if listen.Port == 0 && first.advertise.Port != 0 {
		return nil, errors.New("a local cluster on free ports cannot advertise consecutive ones; name the first port to listen on")
	}
	var nodes []resolvedNode
	for i := range int32(size) {
		n := first
		n.id = i + 1
		n.peers[n.id] = anyLoopbackPort // in the one map that all of them share
		if listen.Port != 0 {
			n.listen = net.JoinHostPort(listen.Host, strconv.Itoa(int(listen.Port+i)))
		}
		if n.advertise.Port != 0 {
			n.advertise.Port += i
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func (c Config) resolveNode() (r resolvedNode, err error) {
	r.listen = cmp.Or(c.Listen, defaultListen)
	if _, err := parseEndpoint(r.listen); err != nil {
		return r, fmt.Errorf("listen address %q: %w", r.listen, err)
	}
	if c.Advertise != "" {
		if r.advertise, err = parseEndpoint(c.Advertise); err != nil {
			return r, fmt.Errorf("advertised address %q: %w", c.Advertise, err)
		}
		if !reachable(r.advertise) {
			return r, fmt.Errorf("advertised address %q: want a host and a port that clients can connect to", c.Advertise)
		}
	}
	if err := r.resolvePeers(cmp.Or(c.NodeID, 1), c.Peers); err != nil {
		return r, err
	}
	r.settings, err = settings.Parse(c.Settings)
	return r, err
}

func (r *resolvedNode) resolvePeers(self int, peers map[int]string) error {
	if self < 1 || self > math.MaxInt32 {
		return fmt.Errorf("node id %d: want a number from 1 to %d", self, math.MaxInt32)
	}
	r.id, r.peers = int32(self), map[int32]string{}
	ids := slices.Sorted(maps.Keys(peers))
	switch {
	case len(ids) > maxNodes:
		return fmt.Errorf("there are %d peers, and the limit is %d", len(ids), maxNodes)
	case len(ids) > 0 && !slices.Contains(ids, self):
		return fmt.Errorf("this is node %d, but the peers are %v; list this node among them too", self, ids)
	}
	owners := map[string]int{}
	for _, id := range ids {
		at, err := parseEndpoint(peers[id])
		switch {
		case id < 1 || id > math.MaxInt32:
			return fmt.Errorf("peer id %d: want a number from 1 to %d", id, math.MaxInt32)
		case err != nil:
			return fmt.Errorf("peer %d's address %q: %w", id, peers[id], err)
		case !reachable(at):
			return fmt.Errorf("peer %d's address %q: want a host and a port that the other nodes can connect to", id, peers[id])
		case owners[peers[id]] != 0:
			return fmt.Errorf("peers %d and %d have the same address, %s", owners[peers[id]], id, peers[id])
		case id == self && peers[id] == r.listen:
			return fmt.Errorf("peer %d's address %s is also the one for clients; nodes talk among themselves on another port", id, r.listen)
		}
		owners[peers[id]], r.peers[int32(id)] = id, peers[id]
	}
	return nil
}

func reachable(at controller.Endpoint) bool {
	return at.Host != "" && !net.ParseIP(at.Host).IsUnspecified() && at.Port != 0
}

func (r resolvedNode) advertised(local net.Addr) controller.Endpoint {
	if r.advertise.Host != "" {
		return r.advertise
	}
	reached, _ := parseEndpoint(local.String()) // a TCP address always parses
	if own, listed := r.peers[r.id]; listed && !reachable(reached) {
		// Other nodes must name some host for one that listens on all of its own.
		reached.Host, _, _ = net.SplitHostPort(own)
	}
	return reached
}

func parseEndpoint(address string) (controller.Endpoint, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, " /") {
		return controller.Endpoint{}, fmt.Errorf("want HOST:PORT, such as %s", defaultListen)
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return controller.Endpoint{}, fmt.Errorf("want a port from 0 to 65535, not %q", digits)
	}
	return controller.Endpoint{Host: host, Port: int32(port)}, nil
}
