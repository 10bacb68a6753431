package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/conformance/matrix/internal/semantics"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
)

// experimentsAtOnce is small, since they share one instance, which may be somebody's own.
const experimentsAtOnce = 4

// experiment runs those that share an instance side by side, and then the others one by one.
func (t *trial) experiment(ctx context.Context, experiments []semantics.Experiment) error {
	url, closeShared := t.ref.URL, func() {}
	if t.launched() {
		t.report(Progress{Stage: "launching"})
		cluster, err := t.launch(ctx, "", nil)
		if err != nil {
			return err
		}
		closeShared = sync.OnceFunc(func() { t.close(cluster) })
		defer closeShared()
		t.describe(cluster)
		url, t.candidate.Nodes = cluster.URL(), len(cluster.Nodes())
	}
	driver, err := opener(url)(ctx)
	if err != nil {
		return err
	}
	driver.Close()
	t.candidate.Software = cmp.Or(t.candidate.Software, "already running")

	target := semantics.Target{Open: opener(url), Launch: t.instance, Natural: client.Pattern(t.ref.Protocol().NaturalPattern())}
	var mu sync.Mutex
	progress := Progress{Stage: "checking", Total: len(experiments)}
	t.report(progress)
	run := func(e semantics.Experiment) {
		outcome, err := e.Run(ctx, target)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case ctx.Err() != nil:
		case err != nil:
			t.undecided = append(t.undecided, fmt.Sprintf("On %s, %q decided nothing: %v.", t.name, e.Name, err))
		default:
			outcome.Target = t.name
			t.outcomes[outcome.Name] = outcome
			progress.count(outcome.Status)
			t.report(progress)
		}
	}
	var sharing errgroup.Group
	sharing.SetLimit(experimentsAtOnce)
	for _, e := range experiments {
		if !e.Launches {
			sharing.Go(func() error { run(e); return nil })
		}
	}
	_ = sharing.Wait() // None returns an error.
	for _, e := range experiments {
		if e.Launches {
			closeShared()
			run(e)
		}
	}
	slices.Sort(t.undecided)
	return nil
}

func opener(url string) func(context.Context) (client.Driver, error) {
	return func(ctx context.Context) (client.Driver, error) { return drivers.Open(ctx, url) }
}

func (t *trial) launch(ctx context.Context, durability client.Durability, faults []chaos.Action) (*testbed.Cluster, error) {
	o := t.testbedOptions()
	o.Durability, o.Faults = durability, faults
	t.launches++
	o.Binary, o.Dir = t.options.Binary, t.options.Dir
	o.LogDir = filepath.Join(t.options.Dir, runfolder.Logs, t.slug, fmt.Sprint("launch-", t.launches))
	return testbed.Launch(ctx, o)
}

func (t *trial) instance(ctx context.Context, durability client.Durability, faults []chaos.Action) (*semantics.Instance, error) {
	if !t.launched() {
		return nil, fmt.Errorf("%w: brokerlab injects no fault into a system that it did not launch", semantics.ErrUntestable)
	}
	o := t.testbedOptions()
	o.Faults = faults
	if err := testbed.Validate(o); t.candidate.Nodes == 0 {
		return nil, fmt.Errorf("%w: there is no broker to keep a message", errors.ErrUnsupported)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %s", semantics.ErrUntestable, err.Error())
	}
	if t.nodes == 1 && slices.Contains(faults, chaos.Pause) {
		return nil, fmt.Errorf("%w: a failover needs more than one node", semantics.ErrUntestable)
	}
	cluster, err := t.launch(ctx, durability, faults)
	if err != nil {
		return nil, err
	}
	return &semantics.Instance{
		Open: opener(cluster.URL()), Cluster: cluster, Close: sync.OnceFunc(func() { t.close(cluster) }),
		Roles: cluster.Roles,
	}, nil
}

// addFindings is judgement.add for the semantics suite, where what is not offered is a finding too.
func (j *judgement) addFindings(t *trial, cases []result.Case) {
	for _, c := range cases {
		if c.Target == t.name && c.Status == result.CaseFail {
			j.failures = append(j.failures, fmt.Sprintf("%s broke a promise in %q: %s.", t.name, c.Name, c.Detail))
		}
	}
	if t.err != nil {
		j.doubts = append(j.doubts, fmt.Sprintf("%s could not be checked: %v.", t.name, t.err))
	}
	j.doubts, j.warnings = append(j.doubts, t.undecided...), append(j.warnings, t.warnings...)
}
