package metrics

import (
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// family is a metric, whose first label is the node.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("brokerlab_"+name, help, append([]string{"node"}, labels...), nil)
}

func gauge(name, help string, labels ...string) family {
	return family{describe(name, help, labels...), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{describe(name, help, labels...), prometheus.CounterValue}
}

var (
	requestSeconds = describe("request_duration_seconds", "Time from a request's last byte until its reply is ready.", "api")
	requestBytes   = counter("request_bytes_total", "Bytes of requests.", "api")
	responseBytes  = counter("response_bytes_total", "Bytes of replies.", "api")
	sentBytes      = counter("record_bytes_sent_total", "Bytes of records sent to consumers and to followers.", "to", "path")
	connections    = gauge("connections", "Clients' open connections.")

	nodeReady    = gauge("ready", "1 if the node is ready.")
	quorumLeader = gauge("quorum_leader", "1 if the node leads the quorum.")
	quorumTerm   = gauge("quorum_term", "The quorum's term, which rises with each of its elections.")
	brokers      = gauge("brokers", "The cluster's brokers.", "state")
	omitted      = gauge("omitted", "What has no series of its own, because of a limit.", "kind")
)

type collector struct {
	nodes     []*node.Node
	elections []*electionCounter // for each node
}

func newCollector(nodes []*node.Node) *collector {
	c := &collector{nodes: nodes}
	for _, n := range nodes {
		counts := &electionCounter{self: n.ID()}
		n.Observe(counts.observe)
		c.elections = append(c.elections, counts)
	}
	return c
}

// switchable stays registered for good, since a registry cannot drop an unchecked collector.
type switchable struct{ atomic.Pointer[collector] }

// Describe leaves it unchecked, since its series come and go.
func (*switchable) Describe(chan<- *prometheus.Desc) {}

func (s *switchable) Collect(out chan<- prometheus.Metric) {
	if c := s.Load(); c != nil {
		c.Collect(out)
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for i, n := range c.nodes {
		s := &scrape{out: out, node: n, label: number(n.ID()), neighbors: c.nodes}
		var members []controller.Broker
		n.View(func(state *controller.State) { members, s.topics = state.Brokers(), state.Topics() })
		s.traffic()
		s.cluster(members)
		s.elections(c.elections[i])
		s.logs()
		s.groups()
	}
}

// scrape is one node's part in one collection.
type scrape struct {
	out    chan<- prometheus.Metric
	node   *node.Node
	label  string
	topics []*controller.Topic // by name
	// neighbors are the nodes of this process, this one included.
	neighbors []*node.Node
}

func (s *scrape) emit(f family, value int64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(f.desc, f.kind, float64(value), append([]string{s.label}, labels...)...)
}

func (s *scrape) traffic() {
	for _, api := range s.node.Traffic() {
		name := kmsg.NameForKey(api.Key)
		buckets, below := map[float64]uint64{}, uint64(0)
		for i, bound := range server.LatencyBounds {
			below += uint64(api.Buckets[i])
			buckets[bound.Seconds()] = below
		}
		s.out <- prometheus.MustNewConstHistogram(requestSeconds, uint64(api.Requests), api.Latency.Seconds(), buckets, s.label, name)
		s.emit(requestBytes, api.RequestBytes, name)
		s.emit(responseBytes, api.ReplyBytes, name)
	}
	for to, sent := range map[string]*wire.SpanCounters{"consumer": s.node.Sent(), "follower": s.node.Replicated()} {
		s.emit(sentBytes, sent.Sendfile.Load(), to, "sendfile")
		s.emit(sentBytes, sent.Copied.Load(), to, "copy")
	}
	s.emit(connections, int64(s.node.Connections()))
}

func (s *scrape) cluster(members []controller.Broker) {
	leader, known := s.node.Controller()
	s.emit(quorumLeader, oneIf(known && leader == s.node.ID()))
	s.emit(quorumTerm, int64(s.node.QuorumTerm()))
	s.emit(nodeReady, oneIf(s.node.Ready() == nil))
	var fenced int64
	for _, b := range members {
		fenced += oneIf(b.Fenced)
	}
	s.emit(brokers, int64(len(members))-fenced, "live")
	s.emit(brokers, fenced, "fenced")
}

func number(n int32) string { return strconv.Itoa(int(n)) }

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
