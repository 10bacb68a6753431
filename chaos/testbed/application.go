package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed/internal/stamped"
)

const (
	// restartPause keeps an instance that fails at once from spinning.
	restartPause = 500 * time.Millisecond
	maxExits     = 1000
)

// ApplicationOptions say how to run a user's own program.
type ApplicationOptions struct {
	// Instance returns the command and the added environment of an instance. They count from 1.
	Instance  func(number int) (command, env []string)
	Instances int
	// WorkDir is where they run.
	WorkDir string
	// Restart starts an instance again that has ended by itself.
	Restart bool
	// Dir and LogDir are as in Options. Each line of a log begins with its time, and goes through Scrub.
	Dir, LogDir string
	Scrub       func(string) string
}

// Application is the running instances of a program. Its methods may be called from any goroutine.
type Application struct {
	options ApplicationOptions
	*footprint
	runner  *processRunner
	exited  chan Exit
	closing func() error
	closed  chan struct{}
	lives   sync.WaitGroup

	mu        sync.Mutex
	instances []*instance
	exits     []Exit
	// turn is the instance that the next fault begins with.
	turn int
}

type instance struct {
	member
	log *stamped.Log
	// life is nil while it is down, and held means that a fault has it. Both need the application's lock.
	life  life
	ended chan struct{}
	held  bool
}

// Exit is the end of an instance that nobody asked for.
type Exit struct {
	Instance int
	At       time.Time
	// Text says how it ended, and quotes the last line of its log.
	Text string
}

// LogLine is one line that an instance wrote.
type LogLine struct {
	Instance int
	At       time.Time
	Text     string
}

// StartApplication returns once every instance is a process. Whether they work is for the caller to find.
func StartApplication(ctx context.Context, o ApplicationOptions) (*Application, error) {
	if err := os.MkdirAll(o.LogDir, 0o777); err != nil {
		return nil, fmt.Errorf("making the folder for logs: %w", err)
	}
	run, err := newFootprint(ctx, o.Dir)
	if err != nil {
		return nil, err
	}
	a := &Application{options: o, footprint: run, runner: &processRunner{run: run}, exited: make(chan Exit, 1), closed: make(chan struct{})}
	a.closing = sync.OnceValue(a.close)
	err = a.runner.prepare(ctx, nil)
	for number := 1; number <= o.Instances && err == nil; number++ {
		err = a.add(number)
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Application) add(number int) (err error) {
	i := &instance{member: member{name: strconv.Itoa(number), label: "instance " + strconv.Itoa(number), dir: a.options.WorkDir}}
	i.command, i.env = a.options.Instance(number)
	if i.log, err = stamped.Create(filepath.Join(a.options.LogDir, "instance-"+i.name+".log"), a.options.Scrub); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.instances = append(a.instances, i)
	return a.start(i)
}

// start needs the lock.
func (a *Application) start(i *instance) error {
	select {
	case <-a.closed:
		return fmt.Errorf("starting %s: the application is closed", i.label)
	default:
	}
	pipe, drain, err := i.log.Pipe()
	if err != nil {
		return fmt.Errorf("starting %s: %w", i.label, err)
	}
	l, err := a.runner.start(job{member: &i.member, label: i.label, command: i.command, disk: &i.disk}, pipe)
	if err != nil {
		_ = pipe.Close()
		drain()
		return fmt.Errorf("starting %s of the application: %w", i.label, err)
	}
	ended := make(chan struct{})
	i.life, i.ended = l, ended
	a.lives.Go(func() {
		how, _ := l.wait()
		drain()
		unasked := a.noteEnd(i, l, how)
		if close(ended); unasked && a.options.Restart {
			a.restart(i)
		}
	})
	return nil
}

// noteEnd takes a life that is still the instance's for one that nobody ended.
func (a *Application) noteEnd(i *instance, l life, how string) (unasked bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i.life != l {
		return false
	}
	i.life = nil
	exit := Exit{Instance: slices.Index(a.instances, i) + 1, At: time.Now(), Text: fmt.Sprintf("%s ended (%s)%s", i.label, how, i.log.LastWords())}
	if len(a.exits) < maxExits {
		a.exits = append(a.exits, exit)
	}
	select {
	case a.exited <- exit:
	default:
	}
	return true
}

func (a *Application) restart(i *instance) {
	select {
	case <-time.After(restartPause):
	case <-a.closed:
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if i.life == nil && !i.held {
		// It has started before. If it cannot now, its inputs stay unanswered, which is reported.
		_ = a.start(i)
	}
}

// Exited delivers an end that nobody asked for, if the last one has been taken.
func (a *Application) Exited() <-chan Exit { return a.exited }

// Exits lists the first thousand ends that nobody asked for.
func (a *Application) Exits() []Exit {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.exits)
}

// ReadLogs shows every line of each instance's log. It comes after Close.
func (a *Application) ReadLogs(visit func(LogLine)) (err error) {
	for n, i := range a.instances {
		err = errors.Join(err, i.log.Scan(func(at time.Time, text string) { visit(LogLine{n + 1, at, text}) }))
	}
	return err
}

// Close asks every instance to end, so that it leaves its group, and kills those that take over a few seconds.
func (a *Application) Close() error { return a.closing() }

func (a *Application) close() error {
	const grace = 3 * time.Second
	a.mu.Lock()
	close(a.closed)
	a.mu.Unlock()
	errs := make([]error, len(a.instances))
	var ending sync.WaitGroup
	for n, i := range a.instances {
		ending.Go(func() { _, errs[n] = a.end(context.Background(), i, grace) })
	}
	ending.Wait()
	if errors.Join(errs...) == nil {
		a.lives.Wait()
	}
	for _, i := range a.instances {
		errs = append(errs, i.log.Close())
	}
	return a.clear(errors.Join(append(errs, a.runner.close())...))
}

// end says how it went, in a phrase, which is empty if the instance was down.
func (a *Application) end(ctx context.Context, i *instance, grace time.Duration) (how string, err error) {
	a.mu.Lock()
	l, ended := i.life, i.ended
	i.life = nil
	a.mu.Unlock()
	if l == nil {
		return "", nil
	}
	if how = "was killed"; grace > 0 {
		l.terminate()
		select {
		case <-ended:
			return "ended when it was asked to", nil
		case <-time.After(grace):
			how = fmt.Sprintf("was killed, having ignored SIGTERM for %v", grace)
		case <-ctx.Done():
		}
	}
	l.kill()
	select {
	case <-ended:
		return how, nil
	case <-time.After(killTimeout):
		return how, fmt.Errorf("%s outlived a kill by %v", i.label, killTimeout)
	}
}
