package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// diary is a cluster that only notes what is done to it. Node 2 leads.
type diary struct {
	origin     time.Time
	settleTime time.Duration
	fails      string

	mu    sync.Mutex
	lines []string
}

func (d *diary) note(what string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprintf("%02.0fs %s", time.Since(d.origin).Seconds(), what))
	if what == d.fails {
		return errors.New("it broke")
	}
	return nil
}

func (d *diary) Nodes() []string                          { return []string{"1", "2", "3"} }
func (d *diary) Kill(_ context.Context, n string) error   { return d.note("kill " + n) }
func (d *diary) Start(_ context.Context, n string) error  { return d.note("start " + n) }
func (d *diary) Stop(_ context.Context, n string) error   { return d.note("stop " + n) }
func (d *diary) Pause(_ context.Context, n string) error  { return d.note("pause " + n) }
func (d *diary) Resume(_ context.Context, n string) error { return d.note("resume " + n) }

func (d *diary) Damage(_ context.Context, n string, damage Damage) (Bite, error) {
	return Bite{Confirmed: true}, d.note(string(damage.Action) + " " + n)
}

func (d *diary) Find(_ context.Context, role Selector, _ func() []string) ([]string, error) {
	if role == Followers {
		return []string{"1", "3"}, nil
	}
	return []string{"2"}, nil
}

func (d *diary) Settle(ctx context.Context) error {
	select {
	case <-time.After(d.settleTime):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *diary) Evict(context.Context, []string, func() []string) error {
	time.Sleep(4 * time.Second)
	return d.note("evicted")
}

func TestSchedules(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		schedule []Fault
		fails    string
		want     string
		// bit has a letter for each fault: y if it bit, n if not, e after an error.
		bit string
	}{
		"a role is resolved and healed": {
			schedule: []Fault{{At: 2 * s, Do: Kill, For: 3 * s}},
			want:     "02s kill 2, 05s start 2", bit: "y",
		},
		"faults fire in order of time": {
			schedule: []Fault{{At: 4 * s, Do: Restart, Node: Previous}, {At: s, Do: Pause, Node: "3", For: s}},
			want:     "01s pause 3, 02s resume 3, 04s start 3, 04s stop 3", bit: "yy",
		},
		"only the last of overlapping faults brings a node back": {
			schedule: []Fault{{At: s, Do: Kill, For: 2 * s}, {At: 2 * s, Do: Kill, For: 4 * s}},
			want:     "01s kill 2, 02s kill 2, 06s start 2", bit: "yn",
		},
		"a dead node cannot be paused": {
			schedule: []Fault{{At: s, Do: Kill, For: 5 * s}, {At: 2 * s, Do: Pause, For: s}},
			want:     "01s kill 2, 03s resume 2, 06s start 2", bit: "yn",
		},
		"a follower that is still up is preferred": {
			schedule: []Fault{{At: s, Do: Kill, Node: "1", For: 5 * s}, {At: 2 * s, Do: Kill, Node: Follower, For: s}},
			want:     "01s kill 1, 02s kill 3, 03s start 3, 06s start 1", bit: "yy",
		},
		"the end heals what is in force and fires no more": {
			schedule: []Fault{{At: s, Do: Kill}, {At: 2 * s, Do: Pause, Node: "1", For: time.Hour}, {At: time.Hour, Do: Kill}},
			want:     "01s kill 2, 02s pause 1, 30s resume 1, 30s start 2", bit: "yyn",
		},
		"a settled fault waits, and later ones keep their distance": {
			schedule: []Fault{{At: s, Do: Kill, For: 4 * s}, {At: 2 * s, Do: Pause, For: s, Settled: true}, {At: 4 * s, Do: Kill, Node: "1", For: s}},
			want:     "01s kill 2, 05s start 2, 08s pause 2, 09s resume 2, 10s kill 1, 11s start 1", bit: "yyy",
		},
		"a duration counts from the eviction, and so do later faults": {
			schedule: []Fault{{At: s, Do: Kill, For: s, Evict: true}, {At: 3 * s, Do: Pause, Node: "1", For: s}},
			want:     "01s kill 2, 05s evicted, 06s start 2, 07s pause 1, 08s resume 1", bit: "yy",
		},
		"a node that is never evicted is an error": {
			schedule: []Fault{{At: s, Do: Kill, For: 9 * s, Evict: true}}, fails: "evicted",
			want: "01s kill 2, 05s evicted, 05s start 2", bit: "e",
		},
		"faults that were written to overlap do so when one is late": {
			schedule: []Fault{{At: s, Do: Pause, Node: "1", For: 3 * s}, {At: 2 * s, Do: Kill, Evict: true, For: 9 * s}, {At: 3 * s, Do: Kill, Node: "3", For: s}},
			want:     "01s pause 1, 02s kill 2, 06s evicted, 07s kill 3, 07s resume 1, 08s start 3, 15s start 2", bit: "yyy",
		},
		"a rolling restart waits for the replicas": {
			schedule: []Fault{{Do: RollingRestart, For: s}},
			want:     "00s stop 1, 01s start 1, 04s stop 2, 05s start 2, 08s stop 3, 09s start 3", bit: "y",
		},
		"a fault that failed is undone at once and did not bite": {
			schedule: []Fault{{At: s, Do: PowerCut, For: 9 * s}}, fails: "power-cut 2",
			want: "01s kill 2, 01s power-cut 2, 01s start 2", bit: "e",
		},
		"a node that does not come back is an error": {
			schedule: []Fault{{At: s, Do: Kill, For: s}}, fails: "start 2",
			want: "01s kill 2, 02s start 2", bit: "e",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := &diary{origin: time.Now(), settleTime: 3 * s, fails: c.fails}
				r, err := Start(t.Context(), d, c.schedule, Options{Roles: d})
				if err != nil {
					t.Fatal(err)
				}
				time.Sleep(30 * s)
				bit := ""
				for _, record := range r.End() {
					switch {
					case record.Err != nil:
						bit += "e"
					case record.Bite.Confirmed:
						bit += "y"
					default:
						bit += "n"
					}
				}
				slices.Sort(d.lines)
				if got := strings.Join(d.lines, ", "); got != c.want || bit != c.bit {
					t.Errorf("got  %s (%s)\nwant %s (%s)", got, bit, c.want, c.bit)
				}
			})
		})
	}
}

func TestWhatAClusterCannotDoIsRefusedBeforeAnyFault(t *testing.T) {
	for _, do := range []Action{Wipe, Isolate, DropReply, DiskFull, AddConsumer} {
		d := &diary{}
		_, err := Start(t.Context(), d, []Fault{{Do: Kill}, {Do: do}}, Options{Roles: d})
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), string(do)) || len(d.lines) > 0 {
			t.Errorf("%s: error %v, after %v", do, err, d.lines)
		}
	}
}
