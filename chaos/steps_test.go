package chaos

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// stage is a diary of five nodes. Node 2 leads until it is killed, 3 and 1 follow,
// and the controllers come in a given order. No follower is ever in sync.
type stage struct {
	diary
	controllers []string
}

func (s *stage) Nodes() []string { return []string{"1", "2", "3", "4", "5"} }

func (s *stage) Find(_ context.Context, role Selector, healthy func() []string) ([]string, error) {
	if role == Controller {
		if !slices.Contains(healthy(), s.controllers[0]) {
			time.Sleep(time.Second)
			s.controllers = append(s.controllers[1:], s.controllers[0])
		}
		return s.controllers[:1], nil
	}
	replicas := []string{"2", "3", "1"}
	if !slices.Contains(healthy(), "2") {
		replicas = []string{"3", "2", "1"}
	}
	if role == Leader {
		return replicas[:1], nil
	}
	return replicas[1:], nil
}

func (s *stage) Start(ctx context.Context, node string) error {
	time.Sleep(2 * time.Second)
	return s.diary.Start(ctx, node)
}

func (s *stage) AwaitInSync(ctx context.Context, _ []string, _ func() []string) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *stage) Disturb(context.Context, Disturbance) (Heal, error) { return nil, nil }

func (s *stage) AwaitAcks(context.Context) error {
	time.Sleep(5 * time.Second)
	return nil
}

func TestSteps(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		schedule      []Fault
		controllers   []string
		want, records string
	}{
		"a heal ends its own fault, and what follows waits for it": {
			schedule: []Fault{{Do: Kill, Node: First}, {At: s, Do: Pause, Node: Second}, {At: 2 * s, Do: HealStep, Node: First}, {At: 2 * s, Do: Pause, Node: Third, For: s}},
			want:     "00s kill 2, 01s pause 3, 04s pause 1, 04s start 2, 05s resume 1, 90s resume 3",
			records:  "kill node 2 (first), pause node 3 (second), pause node 1 (third)",
		},
		"a wait holds back what follows": {
			schedule: []Fault{{At: s, Do: WaitStep, Until: Acks}, {At: 2 * s, Do: Pause, For: s}},
			want:     "07s pause 2, 08s resume 2", records: "pause node 2 (leader)",
		},
		"a bounded wait may end unmet": {
			schedule: []Fault{{Do: WaitStep, Until: InSync, Node: Third, For: 3 * s}, {Do: Pause, For: s}},
			want:     "03s pause 2, 04s resume 2", records: "pause node 2 (leader)",
		},
		"any other may not": {
			schedule: []Fault{{Do: WaitStep, Until: InSync, Node: Third}},
			records:  "waiting until in-sync: gave up after 1m0s",
		},
		"controllers are paused until one has no replica": {
			schedule: []Fault{{Do: MoveController}}, controllers: []string{"1", "3", "5"},
			want: "00s pause 1, 01s pause 3, 01s resume 1, 02s resume 3", records: "move-controller from nodes 1, 3",
		},
		"a controller without a replica is left alone": {schedule: []Fault{{Do: MoveController}}, controllers: []string{"4"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := &stage{diary: diary{origin: time.Now()}, controllers: c.controllers}
				r, err := Start(t.Context(), cluster, c.schedule, Options{Roles: cluster, Workload: cluster})
				if err != nil {
					t.Fatal(err)
				}
				time.Sleep(90 * s)
				var records []string
				for _, record := range r.End() {
					if records = append(records, record.String()); record.Err != nil {
						records[len(records)-1] = record.Err.Error()
					}
				}
				slices.Sort(cluster.lines)
				if got, had := strings.Join(cluster.lines, ", "), strings.Join(records, ", "); got != c.want || had != c.records {
					t.Errorf("got  %s (%s)\nwant %s (%s)", got, had, c.want, c.records)
				}
			})
		})
	}
}

func TestMistakesInSteps(t *testing.T) {
	kill, cut := Fault{Do: Kill, Node: First}, Fault{Do: Cut, Node: First, Peer: Second}
	heal := Fault{Do: HealStep, Node: First}
	for want, schedule := range map[string][]Fault{
		"":                                 {kill, cut, heal, {Do: Kill, Settled: true}},
		"ends nothing":                     {cut, heal},
		"needs an earlier fault with":      {kill, heal, heal},
		"heal needs the node":              {kill, {Do: HealStep}},
		"heal takes node and peer":         {kill, {Do: HealStep, Node: First, For: time.Second}},
		"needs an until":                   {{Do: WaitStep}},
		"takes a node if":                  {{Do: WaitStep, Until: InSync}},
		"kill takes no until":              {{Do: Kill, Until: Acks}},
		"which an earlier kill rules out":  {kill, {Do: MoveController}},
		`"previous" needs an earlier faul`: {{Do: WaitStep, Until: Acks}, {Do: Kill, Node: Previous}},
	} {
		_, err := ValidateSchedule(schedule, []string{"1", "2", "3"})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
