package check

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/standin"
	"github.com/brokerlab/brokerlab/internal/result"
)

// patience is what the tests wait for a broker that hangs, and is ample for one that does not.
const patience = 3 * time.Second

// brittle turns to the state at any Heartbeat.
func brittle(t *testing.T, state standin.State) *standin.Broker {
	return standin.New(t, standin.Config{Advertise: standin.Listed, Before: func(key kmsg.Key) standin.State {
		if key == kmsg.Heartbeat {
			return state
		}
		return standin.Serving
	}})
}

func heartbeat(c *C)  { c.OK(Do(c.Any(), &kmsg.HeartbeatRequest{}).ErrorCode) }
func listGroups(c *C) { c.OK(Do(c.Any(), &kmsg.ListGroupsRequest{}).ErrorCode) }

// among surrounds a case, named "culprit", with more harmless ones than run at a time.
func among(culprit func(*C)) (cases []Case) {
	for i := range 4 * parallelCases {
		cases = append(cases, Case{Name: fmt.Sprint(i), Run: func(c *C) {
			for range 20 {
				listGroups(c)
			}
		}})
	}
	cases[parallelCases] = Case{Name: "culprit", Run: culprit}
	return cases
}

func runAll(ctx context.Context, t *testing.T, b *standin.Broker, nodes Nodes, cases ...Case) map[string]result.Case {
	t.Helper()
	r, err := NewRunner(ctx, []string{b.Address()}, nodes)
	if err != nil {
		t.Fatal(err)
	}
	r.probeDeadline = patience
	for i := range cases {
		cases[i].Deadline = patience
	}
	var mu sync.Mutex
	outcomes := map[string]result.Case{}
	r.Each(ctx, cases, func(c Case, run func() result.Case) {
		outcome := run()
		mu.Lock()
		defer mu.Unlock()
		outcomes[c.Name] = outcome
	})
	return outcomes
}

func wantOutcome(t *testing.T, got result.Case, status result.Status, says ...string) {
	t.Helper()
	evidence := fmt.Sprint(got.Evidence())
	if got.Status != status {
		t.Errorf("%s is %q, want %s: %s", got.Name, got.Status, status, evidence)
	}
	for _, part := range says {
		if !strings.Contains(evidence, part) {
			t.Errorf("%s does not say %q: %s", got.Name, part, evidence)
		}
	}
}

func TestWhatCannotBeAskedIsUnsupported(t *testing.T) {
	t.Parallel()
	b := standin.New(t, standin.Config{Advertise: standin.Listed, Only: []kmsg.Key{kmsg.ListGroups}})
	got := runAll(t.Context(), t, b, nil,
		Case{Name: "advertised", Run: listGroups},
		Case{Name: "request", Run: func(c *C) { c.Eventually(func() { heartbeat(c) }) }},
		Case{Name: "version", Run: func(c *C) { Do(c.Any(), &kmsg.ListGroupsRequest{}, From(99)) }},
		Case{Name: "brokers", Run: func(c *C) { c.NeedBrokers(3) }},
		Case{Name: "control", StopsNodes: true, Run: listGroups},
	)
	wantOutcome(t, got["advertised"], result.CasePass)
	wantOutcome(t, got["request"], result.CaseUnsupported, "Heartbeat is not advertised")
	wantOutcome(t, got["version"], result.CaseUnsupported, "v99 or later")
	wantOutcome(t, got["brokers"], result.CaseUnsupported, "needs 3 brokers")
	wantOutcome(t, got["control"], result.CaseUnsupported, "cannot be controlled")
}

func TestAFailureShowsTheRequestAndBothAnswers(t *testing.T) {
	t.Parallel()
	refused := func(c *C) { c.Code(Do(c.Any(), &kmsg.HeartbeatRequest{Group: "g"}).ErrorCode, kerr.UnknownMemberID) }
	got := runAll(t.Context(), t, brittle(t, standin.Serving), nil,
		Case{Name: "wrong", Run: refused},
		Case{Name: "never", Run: func(c *C) { c.Eventually(func() { refused(c) }) }},
		Case{Name: "empty", Run: func(c *C) { c.OK(Do(c.Any(), &kmsg.CreateTopicsRequest{}).Topics[0].ErrorCode) }},
	)
	wantOutcome(t, got["wrong"], result.CaseFail, "Heartbeat v4", `Group: "g"`, "Kafka UNKNOWN_MEMBER_ID (25)", "This broker NONE (0)")
	wantOutcome(t, got["never"], result.CaseFail, "UNKNOWN_MEMBER_ID", waitedOut)
	wantOutcome(t, got["empty"], result.CaseFail, "the shape of the reply")
}

func TestOnlyTheCaseThatBreaksTheBrokerFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		state   standin.State
		culprit func(*C)
	}{
		"hang":  {standin.Hung, heartbeat},
		"crash": {standin.Crashed, heartbeat},
		"a crash that looks like the closed connection it wants": {standin.Crashed, func(c *C) {
			Send(c.Any(), &kmsg.HeartbeatRequest{})
			c.Any().WantClosed()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, cases := brittle(t, c.state), among(c.culprit)
			got := runAll(t.Context(), t, b, b, cases...)
			for _, c := range cases {
				if c.Name == "culprit" {
					wantOutcome(t, got[c.Name], result.CaseFail, "run alone, broker 1 does not answer")
				} else {
					wantOutcome(t, got[c.Name], result.CasePass)
				}
			}
		})
	}
}

func TestACrashThatNoCaseRepeatsStillFailsOne(t *testing.T) {
	t.Parallel()
	b := brittle(t, standin.Crashed)
	var once sync.Once
	failed := 0
	for _, outcome := range runAll(t.Context(), t, b, b, among(func(c *C) { once.Do(func() { heartbeat(c) }) })...) {
		if outcome.Status != result.CasePass {
			failed++
			wantOutcome(t, outcome, result.CaseFail, "none of them makes it do so alone")
		}
	}
	if failed != 1 {
		t.Errorf("%d cases failed, want 1", failed)
	}
}

func TestWithoutNodeControlLaterCasesAreNotRun(t *testing.T) {
	t.Parallel()
	for _, state := range []standin.State{standin.Hung, standin.Crashed} {
		cases := among(heartbeat)
		got := runAll(t.Context(), t, brittle(t, state), nil, cases...)
		wantOutcome(t, got["culprit"], result.CaseFail, "stopped answering")
		wantOutcome(t, got[cases[len(cases)-1].Name], NotRun, "does not answer")
	}
}

func TestAMalformedCaseThatCrashesTheBrokerSpoilsNoOther(t *testing.T) {
	t.Parallel()
	cases := among(heartbeat)
	cases[parallelCases].Malformed = true
	for name, got := range runAll(t.Context(), t, brittle(t, standin.Crashed), nil, cases...) {
		if name == "culprit" {
			wantOutcome(t, got, result.CaseFail, "stopped answering")
		} else {
			wantOutcome(t, got, result.CasePass)
		}
	}
}

func TestANodeThatACaseKilledIsBackForTheNext(t *testing.T) {
	t.Parallel()
	b := brittle(t, standin.Serving)
	got := runAll(t.Context(), t, b, b,
		Case{Name: "kills", StopsNodes: true, Run: func(c *C) { c.Kill(1) }},
		Case{Name: "next", StopsNodes: true, Run: listGroups},
		Case{Name: "beside", Run: listGroups},
	)
	for _, name := range []string{"kills", "next", "beside"} {
		wantOutcome(t, got[name], result.CasePass)
	}
}

func TestARunThatIsCutOffStillDeletesItsTopics(t *testing.T) {
	t.Parallel()
	var deletions atomic.Int64
	b := standin.New(t, standin.Config{Advertise: standin.Listed, Before: func(key kmsg.Key) standin.State {
		if key == kmsg.DeleteTopics {
			deletions.Add(1)
		}
		return standin.Serving
	}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := runAll(ctx, t, b, nil,
		Case{Name: "waits", Run: func(c *C) {
			c.TopicName()
			conn := c.Any()
			cancel()
			conn.ReadFrame()
		}},
		Case{Name: "later", StopsNodes: true, Run: listGroups},
	)
	if len(got) != 1 || deletions.Load() != 1 {
		t.Errorf("%d cases ran and %d requests deleted topics, want 1 of each", len(got), deletions.Load())
	}
}

type misnamed struct{ *standin.Broker }

func (misnamed) Nodes() []string { return []string{"kafka-a"} }

func TestAMistakeInTheSetupIsOneErrorAndNotEveryCase(t *testing.T) {
	t.Parallel()
	dead, alive := brittle(t, standin.Serving), brittle(t, standin.Serving)
	_ = dead.Kill(t.Context(), "1")
	deadAddress, err := net.ResolveTCPAddr("tcp", dead.Address())
	if err != nil {
		t.Fatal(err)
	}
	misadvertised := standin.New(t, standin.Config{Advertise: func(int32) int32 { return int32(deadAddress.Port) }})
	for says, c := range map[string]struct {
		addresses []string
		nodes     Nodes
	}{
		"no address":                    {},
		"cannot reach":                  {addresses: []string{dead.Address()}},
		`advertises "` + dead.Address(): {addresses: []string{misadvertised.Address()}},
		"by its broker id":              {[]string{dead.Address(), alive.Address()}, misnamed{alive}},
	} {
		if _, err := NewRunner(t.Context(), c.addresses, c.nodes); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAWaitOnATimerThatTheBrokerDoesNotTellProvesNothing(t *testing.T) {
	t.Parallel()
	wrong := func(c *C) { Equal(c, "the start offset", 0, 1) }
	got := runAll(t.Context(), t, brittle(t, standin.Serving), nil,
		Case{Name: "waits", Run: func(c *C) { c.NeedAtMost("log.cleaner.backoff.ms", 1000); c.Eventually(func() { wrong(c) }) }},
		Case{Name: "sees", Run: func(c *C) { c.NeedAtMost("log.cleaner.backoff.ms", 1000); wrong(c) }})
	wantOutcome(t, got["waits"], result.CaseUnsupported, "does not tell its log.cleaner.backoff.ms")
	wantOutcome(t, got["sees"], result.CaseFail)
}
