package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/words"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	commandKey     = "application.command"
	applicationEnv = "application.env"
	// ToFile is the Output of an application that appends its inputs' ids to a file.
	ToFile = "file"

	maxInstances = 64
	// maxInputs bounds the memory in which each input is remembered.
	maxInputs = 20_000_000
	// killedFor is how long an instance that application.kills takes stays down.
	killedFor = 500 * time.Millisecond
)

// Application is a user's own program, which takes the consumers' place. It is zero without a Command.
type Application struct {
	// Command is a line for words.Split, and Dir the absolute path at which it runs.
	Command, Dir string
	Instances    int
	Env          map[string]string
	// Input and Output are empty for names of the run's own.
	Input, Output string
	ID, OutputID  envelope.Place
	// Samples is an absolute path, or empty.
	Samples string
	// Delivery and Ordered are what the user claims for it.
	Delivery         string
	Ordered, Restart bool

	StartTimeout, SessionTimeout time.Duration
	kills                        int
}

// HasApplication reports whether the scenario tests one.
func (s *Scenario) HasApplication() bool { return s.Application.Command != "" }

// ofOwnConsumers are the keys about the generator's consumers, and the messages that it makes for them.
var ofOwnConsumers = []string{
	"workload.delivery", "workload.guard", "workload.accounts", "workload.topics", "workload.subscriptions", "workload.consumers",
	"workload.assignment", "workload.assignor", "workload.session_timeout", "workload.commit_interval",
	"workload.crashes", "workload.rebalances", "workload.zombies", "workload.aborts",
	"workload.prefetch", "workload.priorities", "workload.max_length", "workload.task_time", "workload.slow_tasks", "workload.slow_task_time",
	"workload.failures", "workload.poison", "workload.max_deliveries", "workload.backlog", "workload.backlog_drain",
	"workload.size", "workload.compressibility", "workload.payload_pool", "workload.payload_file", "workload.replay_file",
}

func applicationKeys(s *Scenario) []key {
	a := &s.Application
	// What is left out of the saved scenario can be inherited from the environment.
	shownEnv := maps.Clone(a.Env)
	maps.DeleteFunc(shownEnv, func(_, value string) bool { return login.Shown(value) != value })
	keys := []key{
		{commandKey, "", codec{read: text(&a.Command).read, write: func() string { return yamlfile.Quote(a.ShownCommand()) }}},
		{"application.dir", "", text(&a.Dir)},
		{"application.instances", "1", count(&a.Instances, 1, maxInstances)},
		{applicationEnv, "", settings(&shownEnv)},
		{"application.input", "", name(&a.Input)},
		{"application.output", "", name(&a.Output)},
		{"application.id", "json:id", place(&a.ID)},
		{"application.output_id", "", onlyIf(func() bool { return a.Output != ToFile }, place(&a.OutputID))},
		{"application.samples", "", unlessZero(&a.Samples, text(&a.Samples))},
		{"application.delivery", AtLeastOnce, choice(&a.Delivery, AtMostOnce, AtLeastOnce, ExactlyOnce)},
		{"application.ordered", "true", boolean(&a.Ordered)},
		{"application.restart", "false", boolean(&a.Restart)},
		{"application.start_timeout", "1m", duration(&a.StartTimeout, 100*time.Millisecond, time.Hour)},
		{"application.session_timeout", "45s", duration(&a.SessionTimeout, 0, time.Hour)},
		// The faults that it deals are written in its place.
		{"application.kills", "0", onlyIf(func() bool { return false }, count(&a.kills, 0, maxFaults/4))},
	}
	for i := range keys {
		keys[i].codec = onlyIf(s.HasApplication, keys[i].codec)
	}
	return keys
}

// ShownCommand is the command without what looks like a secret.
func (a *Application) ShownCommand() string { return login.ShownCommand(a.Command) }

func place(field *envelope.Place) codec {
	return codec{
		read:  func(text string) (err error) { *field, err = envelope.ParsePlace(text); return err },
		write: func() string { return yamlfile.Quote(field.String()) },
	}
}

// fitApplication gives a service the defaults that suit one, before the keys are read.
func (d *draft) fitApplication(s *Scenario) error {
	if !d.given(commandKey) {
		return d.refuse("needs application.command", "application")
	}
	for i, e := range d.entries {
		if e.key == "workload.delivery" && e.layer != defaultLayer {
			d.entries[i].key = "application.delivery"
		}
	}
	d.dropBuiltin(append([]string{"workload.rate", "workload.pattern"}, outcomeKeyNames...)...)
	d.setDefault("workload.rate", "200")
	d.setDefault("workload.assignment", Fixed)
	d.setDefault("workload.partitioner", "round-robin")
	if id, _ := envelope.ParsePlace(d.last("application.id").text); id.Part != envelope.Key {
		d.setDefault("workload.keys", "32")
	}
	if s.Target.Protocol() != target.Kafka {
		d.setDefault("workload.pattern", Queue)
		d.setDefault("workload.partitions", "1")
		d.dropBuiltin("workload.partitions")
		d.setDefault("application.ordered", "false")
	}
	return d.refuse("does not apply to an application, which does its own consuming", ofOwnConsumers...)
}

func (d *draft) resolveApplication(s *Scenario) (err error) {
	a, w := &s.Application, &s.Workload
	if !d.given(commandKey) {
		*a = Application{}
		return nil
	}
	a.Env, a.OutputID = d.settingsUnder(applicationEnv, false), cmp.Or(a.OutputID, a.ID)
	if err := cmp.Or(d.resolveCommand(a), d.checkApplication(s)); err != nil {
		return err
	}
	if e := d.last("application.samples"); e.key != "" {
		if a.Samples, err = d.locate(e); err != nil {
			return err
		}
	}
	inputs, warnings, err := envelope.ReadInputs(a.Samples, a.ID)
	if err != nil {
		return d.last("application.samples").errorf("%w", err)
	}
	d.warnings, w.SizeBytes, w.MaxSizeBytes = append(d.warnings, warnings...), inputs.Span.Mean, inputs.Span.Most
	return nil
}

// resolveCommand runs a scenario file's command beside that file, and a flag's in the working directory.
func (d *draft) resolveCommand(a *Application) (err error) {
	command := d.last(commandKey)
	parts, err := words.Split(a.Command, func(string) (string, error) { return "", nil })
	if err == nil && len(parts) == 0 {
		err = errors.New("has no value")
	}
	if err != nil {
		return command.errorf("%w", err)
	}
	if dir := d.last("application.dir"); dir.key != "" {
		if a.Dir, err = d.locate(dir); err != nil {
			return err
		} else if info, err := os.Stat(a.Dir); err != nil || !info.IsDir() {
			return dir.errorf("%s is no folder", a.Dir)
		}
		return nil
	}
	if a.Dir = "."; command.layer == fileLayer {
		a.Dir = d.scenarioDir
	}
	a.Dir, err = filepath.Abs(a.Dir)
	return err
}

func (d *draft) checkApplication(s *Scenario) error {
	a, w, protocol := s.Application, s.Workload, s.Target.Protocol()
	named := d.last("application.input", "application.output")
	switch {
	case protocol == target.HTTP:
		return d.last(commandKey).errorf("needs a broker to read from, and http is none")
	case w.Pattern != Log && (w.Pattern != Queue || protocol == target.Kafka):
		return d.last("workload.pattern").errorf("an application reads a log or, outside Kafka, a queue")
	case w.Rate == 0 && !w.Search:
		return d.last("workload.rate").errorf("an application needs a rate, since nothing else would bound its backlog")
	case w.Rate*(w.Warmup+w.Duration).Seconds() > maxInputs:
		return d.last("workload.rate", "workload.duration").errorf("an application gets at most %s inputs in a run", units.FormatCount(maxInputs))
	case a.ID.Part == envelope.Key && w.Keys > 0:
		return d.last("workload.keys").errorf("the key holds the id, so no two inputs share one; leave the key out, or carry the id elsewhere")
	case a.Input != "" && a.Input == a.Output:
		return named.errorf("the input and the output must differ")
	case s.Target.URL != "" && a.Output != ToFile && (a.Input == "") != (a.Output == ""):
		return named.errorf("on a cluster that runs already, name both the input and the output, which must exist, or neither")
	case s.UsesExisting() && protocol == target.Redis && w.Pattern == Queue && s.Guest.Group == "":
		return named.errorf("an existing Redis stream is worked through one of its groups; pass --group")
	}
	return nil
}

// dealKills spreads the kills evenly over the measured phase, among the other faults. Each
// waits for the application to be at work, since killing an instance that is still starting proves nothing.
func (d *draft) dealKills(s *Scenario) error {
	a, w := &s.Application, s.Workload
	if time.Duration(a.kills)*2*killedFor > w.Duration {
		return d.last("application.kills").errorf("%d kills do not fit in %s; allow %v for each", a.kills, units.FormatDuration(w.Duration), 2*killedFor)
	}
	for i := range a.kills {
		at := (w.Warmup + w.Duration*time.Duration(2*i+1)/time.Duration(2*a.kills)).Truncate(time.Millisecond)
		next := slices.IndexFunc(s.Faults, func(f chaos.Fault) bool { return f.At > at })
		if next < 0 {
			next = len(s.Faults)
		}
		s.Faults = slices.Insert(s.Faults, next,
			chaos.Fault{At: at, Do: chaos.WaitStep, Until: chaos.Outputs}, chaos.Fault{At: at, Do: chaos.KillInstance, For: killedFor})
	}
	a.kills = 0
	return nil
}

func checkInstances(s *Scenario, f chaos.Fault) error {
	switch layer := f.Do.Layer(); {
	case (layer == chaos.ApplicationLayer || f.Until == chaos.Outputs) && !s.HasApplication():
		return fmt.Errorf("%s needs application.command", f.Do)
	case layer == chaos.ApplicationLayer && f.Count > s.Application.Instances:
		return fmt.Errorf("%s takes %d instances, and there are %d; raise application.instances", f.Do, f.Count, s.Application.Instances)
	case layer == chaos.ClientLayer && s.HasApplication():
		return fmt.Errorf("%s is for brokerlab's own clients; an application takes %s, %s and %s", f.Do, chaos.KillInstance, chaos.StopInstance, chaos.PauseInstance)
	}
	return nil
}
