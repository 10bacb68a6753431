package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/words"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	// outputFile is what an application appends to, and oddInputsFile lists the inputs that had not one output.
	outputFile    = "output.txt"
	oddInputsFile = "inputs.csv"
)

// fitApplication comes before the destinations are named.
func (r *run) fitApplication() error {
	a, w := r.spec.Application, &r.workload
	inputs, _, err := envelope.ReadInputs(a.Samples, a.ID)
	if err != nil {
		return badinput.Mark(err)
	}
	w.Service = &loadgen.Service{
		Inputs: inputs, Output: a.OutputID, Group: cmp.Or(r.spec.Guest.Group, r.prefix+"-application"),
		Launch: r.launchApplication, StartTimeout: a.StartTimeout, Session: a.SessionTimeout, ForbidsRepeats: a.Delivery != spec.AtLeastOnce,
	}
	// A group that the user gave is the application's own affair.
	w.Service.PlaceGroup = w.Shared && r.spec.Guest.Group == "" && r.spec.Target.Protocol() == target.Kafka
	if w.Subscription = cmp.Or(w.Subscription, &w.Service.Group); w.Pattern == client.PatternQueue {
		w.Service.Group = *w.Subscription
	}
	if a.Output == spec.ToFile {
		if w.Service.OutputFile, err = filepath.Abs(filepath.Join(r.dir, outputFile)); err != nil {
			return err
		}
	}
	// A mistake in the command shows before any cluster is launched.
	if _, _, err := r.instance(1); err != nil {
		return badinput.Mark(err)
	}
	return nil
}

func (r *run) nameApplicationDestinations() {
	a, c := r.spec.Application, &r.destinations
	c.Destinations = []string{cmp.Or(a.Input, r.prefix+"-input"), cmp.Or(a.Output, r.prefix+"-output")}[:len(c.Destinations)]
	if r.spec.Target.Protocol() == target.Kafka {
		c.Groups = []string{r.workload.Service.Group}
	}
}

// variables are what an instance is told.
func (r *run) variables(number int) map[string]string {
	service, l := r.workload.Service, r.spec.Target.Login
	names := append(slices.Clone(r.deployment.Names), "", "")
	if len(r.deployment.Names) == 0 {
		copy(names, r.destinations.Destinations)
	}
	_, addresses, _ := strings.Cut(r.url, "://")
	if end := strings.IndexAny(addresses, "/?"); end >= 0 {
		addresses = addresses[:end]
	}
	url, _, _ := strings.Cut(r.url, "?")
	variables := map[string]string{
		"BROKERLAB_URL": url, "BROKERLAB_BROKERS": addresses, "BROKERLAB_GROUP": service.Group,
		"BROKERLAB_INPUT": names[0], "BROKERLAB_OUTPUT": cmp.Or(service.OutputFile, names[1]),
		"BROKERLAB_INSTANCE": strconv.Itoa(number), "BROKERLAB_INSTANCES": strconv.Itoa(r.spec.Application.Instances),
	}
	for name, value := range map[string]string{"BROKERLAB_USER": l.User, "BROKERLAB_CA_FILE": l.Trust.Path} {
		if value != "" {
			variables[name] = value
		}
	}
	return variables
}

// instance returns a command and an environment. The password is in the second alone, since anybody can list commands.
func (r *run) instance(number int) (command, env []string, err error) {
	a, variables := r.spec.Application, r.variables(number)
	own := maps.Clone(variables)
	for name, value := range a.Env {
		expanded, err := words.Split(words.Keeping(value, "BROKERLAB_"), lookupIn(own))
		if err != nil {
			return nil, nil, fmt.Errorf("application.env.%s: %w", name, err)
		}
		variables[name] = expanded[0]
	}
	command, err = words.Split(a.Command, lookupIn(variables))
	if err == nil {
		command[0], err = findProgram(command[0], a.Dir)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("application.command: %w", err)
	}
	if password := r.spec.Target.Login.Password; password != "" {
		variables[login.PasswordVariable] = string(password)
	}
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return command, env, nil
}

func lookupIn(variables map[string]string) func(string) (string, error) {
	return func(name string) (string, error) {
		if value, known := variables[name]; known {
			return value, nil
		} else if value, known := os.LookupEnv(name); known && name != login.PasswordVariable {
			return value, nil
		}
		return "", fmt.Errorf("$%s is not a variable that can be used here", name)
	}
}

func findProgram(name, dir string) (string, error) {
	if strings.ContainsAny(name, `/\`) && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
	}
	return path, nil
}

// launchApplication ends the set-up if an instance exits before the load, unless it is to be restarted.
func (r *run) launchApplication(ctx context.Context) (err error) {
	a := r.spec.Application
	r.stage("starting the application")
	r.application, err = testbed.StartApplication(ctx, testbed.ApplicationOptions{
		Instances: a.Instances, WorkDir: a.Dir, Restart: a.Restart, Dir: r.dir, LogDir: filepath.Join(r.dir, runfolder.Logs), Scrub: r.scrub,
		Instance: func(number int) (command, env []string) {
			command, env, _ = r.instance(number) // It has worked before.
			return command, env
		},
	})
	if err != nil || a.Restart {
		return err
	}
	go func() {
		select {
		case exit := <-r.application.Exited():
			r.endSetup(fmt.Errorf("the application exited before the load began: %s", exit.Text))
			r.exited <- exit
		case <-ctx.Done():
		}
	}()
	return nil
}

// scrub hides the run's secrets in what other programs wrote.
func (s *Scenario) scrub(text string) string {
	for name, value := range s.spec.Application.Env {
		for _, secret := range login.SecretsIn(name, value) {
			text = secret.Scrub(text)
		}
	}
	return s.spec.Target.Login.Password.Scrub(text)
}

// everyFault can interrupt a service between its commit and its output.
var everyFault = []history.Cause{
	history.ConsumerCrash, history.Rebalance, history.Failover, history.NodeStop, history.Pause,
	history.NetworkFault, history.PowerCut, history.DiskFault, history.DiskLoss,
}

// withClaims adds what the user claims for an application. What the broker may lose or repeat, the application cannot help.
func withClaims(p history.Promise, a spec.Application) history.Promise {
	p.NoLostProcessing, p.NoRepeatedProcessing = p.NoLoss, p.DurableOffsets.Or(p.NoDuplicates)
	claim := "The application claims that each input gives exactly one output."
	switch a.Delivery {
	case spec.AtMostOnce:
		p.NoLostProcessing = p.NoLoss.Or(history.Guarantee{Unless: everyFault})
		claim = "The application claims that no input gives several outputs. After a fault, some may give none."
	case spec.AtLeastOnce:
		p.NoRepeatedProcessing = history.Guarantee{Waived: true}
		claim = "The application claims that each input gives at least one output."
	}
	if p.Text = append(slices.Clip(p.Text), claim); a.Ordered {
		p.Text = append(p.Text, "It claims that the first outputs of one key are in the order of their inputs.")
	} else {
		p.Order.Waived = true
	}
	return p
}

// explainSilence points to the logs of an application with which the load never began.
func (r *run) explainSilence(err error) error {
	if exits := r.application.Exits(); len(exits) > 0 && r.spec.Application.Restart {
		err = fmt.Errorf("%w; its instances exited %d times, and first %s", err, len(exits), exits[0].Text)
	}
	return fmt.Errorf("%w; see %s", err, filepath.Join(r.dir, runfolder.Logs, "instance-1.log"))
}
