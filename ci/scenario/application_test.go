package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
	"github.com/brokerlab/brokerlab/internal/words"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// habitVariable makes this test binary a service that copies its input, with the habit that it names.
const habitVariable = "SERVICE_HABIT"

// tenth marks the input of the load at which a habit shows.
const tenth = "-8000-000000000010"

func serveWithHabit(habit string) error {
	ctx, env := context.Background(), func(name string) string { return os.Getenv("BROKERLAB_" + name) }
	fmt.Println("starting with <b>", os.Getenv("API_TOKEN"))
	switch habit {
	case "deaf":
		time.Sleep(time.Hour)
	case "stillborn":
		return errors.New("no database")
	}
	driver, err := drivers.Open(ctx, env("URL"))
	if err != nil {
		return err
	}
	spec := client.Existing(env("INPUT"), env("OUTPUT"))
	if habit == "file" {
		spec.Destinations = spec.Destinations[:1]
	}
	if !strings.HasPrefix(env("URL"), "kafka") {
		spec.Pattern, spec.Subscriptions, spec.Idempotence = client.PatternQueue, []string{env("GROUP")}, false
	}
	if _, err := driver.Provision(ctx, spec); err != nil {
		return err
	}
	var input client.Consumer
	if groups, isLog := driver.(client.Groups); isLog {
		input, err = groups.Join(ctx, client.Group{Name: env("GROUP"), Destinations: []int32{0}, SessionTimeout: time.Second})
	} else {
		input, err = driver.Consumer(ctx, client.Subscription{Name: env("GROUP"), From: []history.Position{{}}})
	}
	if err != nil {
		return err
	}
	out, err := client.NewSender(ctx, driver.Producer, client.Buffer{})
	if err != nil {
		return err
	}
	return copyWithHabit(ctx, habit, input, out)
}

func copyWithHabit(ctx context.Context, habit string, input client.Consumer, out *client.Sender) error {
	var held []client.Message
	handle := func(ctx context.Context, batch []client.Delivery) (err error) {
		for _, d := range batch {
			outputs := []client.Message{{Destination: 1, Key: d.Key, Value: slices.Clone(d.Value), Headers: d.Headers}}
			marked := strings.Contains(string(d.Value)+string(d.Key), tenth)
			switch {
			case habit == "file":
				file, _ := os.OpenFile(os.Getenv("BROKERLAB_OUTPUT"), os.O_WRONLY|os.O_APPEND, 0)
				fmt.Fprintf(file, "done: %s\n", strings.ToUpper(string(d.Key)))
				outputs, err = nil, file.Close()
			case habit == "forgetful":
				outputs[0].Value = []byte("{}")
			case marked && habit == "dropping":
				outputs = nil
			case marked && habit == "repeating":
				outputs = append(outputs, outputs[0])
			case marked && habit == "swapping":
				held, outputs = outputs, nil
				held[0].Key = slices.Clone(d.Key)
			case marked && habit == "hanging":
				time.Sleep(time.Hour)
			case marked && habit == "crashing":
				if file, err := os.OpenFile(os.Getenv("CRASHED"), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
					return errors.Join(errors.New("out of memory"), file.Close())
				}
			case held != nil && slices.Equal(held[0].Key, d.Key):
				outputs, held = append(outputs, held...), nil
			}
			for _, m := range outputs {
				err = errors.Join(err, out.Send(ctx, m))
			}
		}
		return errors.Join(err, out.Flush(ctx))
	}
	if member, inGroup := input.(client.Member); inGroup {
		return client.Loop{}.AtLeastOnce(ctx, member, handle)
	}
	for batch := make([]client.Delivery, 1); ; {
		if n, _ := input.Receive(ctx, batch); n == 1 && handle(ctx, batch) == nil {
			_ = input.(client.Settler).Ack(ctx, []uint64{batch[0].Receipt})
		}
	}
}

func withHabit(t *testing.T, habit string, settings ...string) *Scenario {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	source := Source{}
	for _, setting := range append([]string{
		"application.command=" + words.Join([]string{self}), "application.env." + habitVariable + "=" + habit, "application.session_timeout=0",
		"application.env.API_TOKEN=hunter2", "application.env.CRASHED=" + filepath.Join(t.TempDir(), "crashed"),
		"workload.warmup=0s", "workload.duration=500ms", "workload.max_lag=1m",
	}, settings...) {
		key, value, _ := strings.Cut(setting, "=")
		source.Overrides = append(source.Overrides, Override{Flag: "--set", Key: key, Value: value})
	}
	s, err := Load(source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAnApplicationIsJudgedByItsClaim(t *testing.T) {
	const brief = "workload.drain=3s"
	for _, c := range []struct {
		habit    string
		settings []string
		verdict  result.Verdict
		// found is the one anomaly, of one message.
		found, reason string
	}{
		{"honest", []string{"workload.delivery=exactly-once"}, result.Pass, "", ""},
		{"file", []string{"application.output=file", "application.id=key", "workload.delivery=exactly-once"}, result.Pass, "", ""},
		{"dropping", []string{brief}, result.Fail, "lost-processing", ""},
		{"dropping", []string{brief, "workload.delivery=at-most-once"}, result.Fail, "lost-processing", ""},
		{"repeating", nil, result.Pass, "repeated-processing", ""},
		{"repeating", []string{"workload.delivery=exactly-once"}, result.Fail, "repeated-processing", ""},
		{"swapping", nil, result.Fail, "reordered", ""},
		{"swapping", []string{"application.ordered=false"}, result.Pass, "reordered", ""},
		{"hanging", []string{brief}, result.Inconclusive, "", "The application stopped consuming"},
		{"crashing", nil, result.Fail, "", `instance 1 ended (exit status 1) after logging "out of memory"`},
	} {
		t.Run(c.habit, func(t *testing.T) {
			t.Parallel()
			r := mustRun(t, withHabit(t, c.habit, c.settings...), c.verdict)
			for _, a := range r.Anomalies {
				if a.Kind != c.found && a.Count > 0 || a.Kind == c.found && (a.Count != 1 || !strings.Contains(a.Examples[0].Text, tenth)) {
					t.Errorf("found %+v", a)
				}
			}
			if c.reason != "" && !hasSentence(r.Reasons, c.reason) {
				t.Errorf("the reasons are %q", r.Reasons)
			}
			if log := r.Application.Log; len(log) == 0 || log[0].Text != "starting with <b> [secret]" || log[0].AtS >= 0 {
				t.Errorf("the log is %+v", log)
			}
		})
	}
}

func TestFaultsStrikeInstancesAndOneThatExitsIsRestarted(t *testing.T) {
	t.Parallel()
	faults := "faults=[{at: 1500ms, do: pause-instance, for: 200ms}, {at: 1800ms, do: stop-instance}, {at: 2s, do: kill-instance}]"
	if runtime.GOOS == "windows" {
		faults = "faults=[{at: 2s, do: kill-instance}]"
	}
	r := mustRun(t, withHabit(t, "crashing", "application.restart=true", "application.instances=2", faults), result.Pass)
	if a := r.Application; len(a.Exits) != 1 || a.Unanswered != 0 || r.Latency.EndToEnd.Count != r.Messages.Acked || !hasSentence(r.Warnings, "were started again") {
		t.Errorf("got %+v, with %d latencies and %q", a, r.Latency.EndToEnd.Count, r.Warnings)
	}
	for _, f := range r.Faults {
		if f.Scheduled == nil || !strings.HasPrefix(f.Scheduled.Evidence, "instance ") {
			t.Errorf("a fault is %+v", f)
		}
	}
}

func TestAnApplicationThatDoesNotWorkIsReportedAsSuch(t *testing.T) {
	for habit, want := range map[string]string{
		"deaf":      "the application never started consuming",
		"stillborn": `the application exited before the load began: instance 1 ended (exit status 1) after logging "no database"`,
		"forgetful": "none has an input's id in json:id",
	} {
		t.Run(habit, func(t *testing.T) {
			t.Parallel()
			dir, patience := t.TempDir(), map[string]string{"deaf": "200ms", "stillborn": "1m", "forgetful": "8s"}[habit]
			_, err := withHabit(t, habit, "application.start_timeout="+patience).Run(t.Context(), Options{Dir: dir})
			if err == nil || errors.Is(err, ErrBadInput) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			if _, err := os.Stat(filepath.Join(dir, "logs", "instance-1.log")); err != nil {
				t.Error(err)
			}
		})
	}
	if _, err := withHabit(t, "", "application.command=./no-such-program").Run(t.Context(), Options{Dir: t.TempDir()}); !errors.Is(err, ErrBadInput) {
		t.Errorf("a missing program gives %v", err)
	}
}

func TestAnApplicationOnQueues(t *testing.T) {
	for system, need := range map[string]func(testing.TB){"rabbitmq": testenv.NeedRabbitMQ, "redis": testenv.NeedRedis} {
		t.Run(system, func(t *testing.T) {
			need(t)
			t.Parallel()
			r := mustRun(t, withHabit(t, "dropping", "target="+system, "workload.drain=3s"), result.Fail)
			if a := r.Application; a.Unanswered != 1 || a.Outputs != r.Messages.Acked-1 || anomaly(t, r, "lost-processing").Count != 1 {
				t.Errorf("got %+v", a)
			}
		})
	}
}
