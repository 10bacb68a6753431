package check

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

const (
	pollEvery = 50 * time.Millisecond
	// lastPoll is kept from the deadline, so that a wait fails with its own reason.
	lastPoll  = 2 * time.Second
	waitedOut = ", for as long as the case could wait"
)

// C is one run of a case, for the case's own goroutine. To have two requests
// outstanding, use Send on two connections.
type C struct {
	ctx      context.Context
	runner   *Runner
	deadline time.Duration
	prefix   string
	names    int
	// last is the exchange that a failure shows.
	last exchange
	// step says which of a case's repetitions is running.
	step  string
	conns map[int32]*Conn
	// untoldTimer is a setting that the case waits on, and that the target keeps to itself.
	untoldTimer string
	// nodes is nil unless the case stops nodes.
	nodes  Nodes
	killed map[int32]bool

	// The runner closes these from another goroutine when the run is cut off.
	mu      sync.Mutex
	open    []*Conn
	created created
}

// created is what a case leaves for the runner to delete.
type created struct{ topics, groups []string }

// ended is the panic that ends a case early.
type ended struct {
	status  result.Status
	detail  string
	failure *result.Failure
}

// Name returns a name that nothing else on the cluster has. For a topic or a
// group use TopicName or GroupName, which also delete it afterwards.
func (c *C) Name() string {
	c.names++
	return fmt.Sprintf("%s-%d", c.prefix, c.names)
}

// TopicName returns an unused name for a topic, with the suffix if one is given.
func (c *C) TopicName(suffix ...string) string {
	name := c.Name()
	for _, s := range suffix {
		name += s
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.created.topics = append(c.created.topics, name)
	return name
}

// GroupName returns an unused name for a group.
func (c *C) GroupName() string {
	name := c.Name()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.created.groups = append(c.created.groups, name)
	return name
}

// Step names what the case is doing, for a case that repeats itself. A failure starts with it.
func (c *C) Step(format string, args ...any) { c.step = fmt.Sprintf(format, args...) }

// Fail ends the case. About is what was looked at, such as "the base offset".
func (c *C) Fail(about, kafka, got string) {
	if c.step != "" {
		about = c.step + ": " + about
	}
	failure := &result.Failure{About: about, Kafka: kafka, Got: got}
	failure.Request, failure.Response = c.last.describe()
	panic(ended{status: result.CaseFail, failure: failure})
}

// Unsupported ends a case that this target cannot be asked.
func (c *C) Unsupported(format string, args ...any) {
	panic(ended{status: result.CaseUnsupported, detail: fmt.Sprintf(format, args...)})
}

// Eventually runs try until none of its assertions fails. When the case's time
// is nearly up, the last failure stands. Use it only for what Kafka itself does
// in the background, and never to give a wrong answer a second chance.
func (c *C) Eventually(try func()) {
	deadline, _ := c.ctx.Deadline()
	for {
		end := attempt(try)
		switch {
		case end == nil:
			return
		case end.status != result.CaseFail:
			panic(*end)
		case time.Until(deadline) < lastPoll || c.ctx.Err() != nil:
			if c.untoldTimer != "" {
				c.Unsupported("%s was still %s when the wait ran out, and the target does not tell its %s, which may be longer", end.failure.About, end.failure.Got, c.untoldTimer)
			}
			// Waits may nest.
			end.failure.About = strings.TrimSuffix(end.failure.About, waitedOut) + waitedOut
			panic(*end)
		}
		time.Sleep(pollEvery)
	}
}

func attempt(try func()) (end *ended) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case ended:
			end = &cause
		default:
			panic(cause)
		}
	}()
	try()
	return nil
}

// execute turns a panic that an odd reply causes, in a case or in the decoder, into a failure.
func (c *C) execute(run func(*C)) *ended {
	return attempt(func() {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case runtime.Error:
				c.Fail("the shape of the reply", "one that the case can read", cause.Error())
			default:
				panic(cause)
			}
		}()
		run(c)
	})
}

func (c *C) close() created {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		_ = conn.socket.Close()
	}
	return c.created
}
