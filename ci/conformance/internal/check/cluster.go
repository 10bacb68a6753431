package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// unlisted stands for the id of a broker that does not list itself.
const unlisted = -1

// cluster is what the target said of itself before any case ran.
type cluster struct {
	versions map[kmsg.Key]Versions
	features map[string]int16
	// addresses is keyed by broker id.
	addresses map[int32]string
}

func discover(c *C, seed string) cluster {
	found := cluster{versions: map[kmsg.Key]Versions{kmsg.ApiVersions: At(0)}, features: map[string]int16{}, addresses: map[int32]string{}}
	c.runner.cluster = found
	conn := c.dial(seed)
	request := &kmsg.ApiVersionsRequest{ClientSoftwareName: "brokerlab", ClientSoftwareVersion: "1"}
	reply := Do(conn, request)
	c.OK(reply.ErrorCode)
	for _, key := range reply.ApiKeys {
		found.versions[kmsg.Key(key.ApiKey)] = Versions{key.MinVersion, key.MaxVersion}
	}
	if v := found.versions[kmsg.ApiVersions]; v.Max >= 3 {
		for _, feature := range Do(conn, request, UpTo(max(v.Min, 4))).FinalizedFeatures {
			found.features[feature.Name] = feature.MaxVersionLevel
		}
	}
	if c.Advertises(kmsg.Metadata) {
		for _, b := range Do(conn, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).Brokers {
			found.addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		}
	}
	if len(found.addresses) == 0 {
		// The cases will say what is wrong with a broker that lists none.
		found.addresses[unlisted] = seed
	}
	return found
}

// Brokers returns the ids of the brokers that the target had at the start, in ascending order.
func (c *C) Brokers() []int32 { return slices.Sorted(maps.Keys(c.runner.cluster.addresses)) }

// NeedBrokers ends the case as unsupported on a smaller cluster.
func (c *C) NeedBrokers(n int) {
	if have := len(c.Brokers()); have < n {
		c.Unsupported("it needs %d brokers, and the target has %d", n, have)
	}
}

// Address returns a broker's advertised address.
func (c *C) Address(broker int32) string {
	address, known := c.runner.cluster.addresses[broker]
	That(c, "the broker id", broker, known, fmt.Sprintf("one of %v", c.Brokers()))
	return address
}

// Dial makes a new connection to a broker.
func (c *C) Dial(broker int32) *Conn { return c.dial(c.Address(broker)) }

// Conn returns the case's own connection to a broker, and makes another if that one has broken.
func (c *C) Conn(broker int32) *Conn {
	if conn := c.conns[broker]; conn == nil || conn.broken {
		c.conns[broker] = c.Dial(broker)
	}
	return c.conns[broker]
}

// Live returns the brokers that the case has not killed.
func (c *C) Live() []int32 {
	return slices.DeleteFunc(c.Brokers(), func(id int32) bool { return c.killed[id] })
}

// Any returns a connection to the first live broker.
func (c *C) Any() *Conn { return c.Conn(c.Live()[0]) }

func (c *C) dial(address string) *Conn {
	socket, err := new(net.Dialer).DialContext(c.ctx, "tcp", address)
	if err != nil {
		c.last = exchange{}
		c.Fail("a connection to "+address, "accepted", err.Error())
	}
	deadline, _ := c.ctx.Deadline()
	_ = socket.SetDeadline(deadline)
	conn := &Conn{c: c, address: address, socket: socket}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = append(c.open, conn)
	if errors.Is(c.ctx.Err(), context.Canceled) {
		// The runner closed the case's sockets before this one was among them.
		conn.Close()
	}
	return conn
}

// Kill ends a broker as kill -9 does, in a case that StopsNodes. The runner starts it again afterwards.
func (c *C) Kill(broker int32) {
	c.killed[broker] = true
	if conn := c.conns[broker]; conn != nil {
		conn.Close()
	}
	if err := c.nodes.Kill(c.ctx, strconv.Itoa(int(broker))); err != nil {
		c.Fail(fmt.Sprintf("killing broker %d", broker), "done", err.Error())
	}
}

// Start starts a killed broker, and waits until it serves.
func (c *C) Start(broker int32) {
	if err := c.nodes.Start(c.ctx, strconv.Itoa(int(broker))); err != nil {
		c.Fail(fmt.Sprintf("starting broker %d", broker), "done", err.Error())
	}
	delete(c.killed, broker)
}

// Setting returns one of the first live broker's settings, or false if it does not tell.
func (c *C) Setting(name string) (value string, known bool) {
	if !c.Advertises(kmsg.DescribeConfigs) {
		return "", false
	}
	reply := Do(c.Any(), &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(c.Live()[0])), ConfigNames: []string{name},
	}}})
	for _, resource := range reply.Resources {
		for _, config := range resource.Configs {
			if kerr.ErrorForCode(resource.ErrorCode) == nil && config.Name == name && config.Value != nil {
				return *config.Value, true
			}
		}
	}
	return "", false
}

// NeedAtMost ends the case as unsupported if the broker says that a timer,
// such as "log.cleaner.backoff.ms", is too long for the case to wait out. If
// it does not say, the case is tried, and is unsupported if a wait then runs out.
func (c *C) NeedAtMost(setting string, limit int64) {
	value, _ := c.Setting(setting)
	if n, err := strconv.ParseInt(value, 10, 64); err != nil {
		c.untoldTimer = setting
	} else if n > limit {
		c.Unsupported("it needs %s of at most %d, and the target has %d", setting, limit, n)
	}
}

// NeedSetting ends the case as unsupported if the broker says that a setting
// has another value than the case is about.
func (c *C) NeedSetting(setting, want string) {
	if value, known := c.Setting(setting); known && value != want {
		c.Unsupported("it needs %s=%s, and the target has %s", setting, want, value)
	}
}

// Controller returns a connection for administration. Kafka takes it on any
// broker, but clients go to the one that the metadata names, and so do cases.
func (c *C) Controller() *Conn {
	id := Do(c.Any(), &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).ControllerID
	if !slices.Contains(c.Live(), id) {
		return c.Any()
	}
	return c.Conn(id)
}
