package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	probeEvery   = 20 * time.Millisecond
	probeTimeout = 2 * time.Second
)

func (c *Cluster) logOf(m *member) string {
	return filepath.Join(c.logDir, strings.ReplaceAll(m.label, " ", "-")+".log")
}

func (c *Cluster) timeoutOf(m *member) time.Duration {
	return cmp.Or(m.readyTimeout, c.plan.readyTimeout)
}

func (c *Cluster) prepareAndStart(ctx context.Context, m *member) error {
	if err := c.prepare(ctx, m); err != nil {
		return err
	}
	return c.start(ctx, m)
}

func (c *Cluster) prepare(ctx context.Context, m *member) error {
	if err := os.MkdirAll(m.dir, 0o777); err != nil {
		return fmt.Errorf("preparing %s: %w", m.label, err)
	}
	for path, text := range m.files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return fmt.Errorf("preparing %s: %w", m.label, err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return fmt.Errorf("preparing %s: %w", m.label, err)
		}
	}
	if len(m.setup) == 0 {
		return nil
	}
	return c.runSetup(ctx, m)
}

func (c *Cluster) runSetup(ctx context.Context, m *member) error {
	// It passes by the faults of the disk, and all that it writes counts as synced.
	p, err := c.spawn(ctx, job{member: m, label: "the setup of " + m.label, command: m.setup, disk: &disk{}}, func(error) {})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeoutOf(m))
	defer cancel()
	select {
	case <-p.exited:
		if p.succeeded {
			return nil
		}
		return p.exit
	case <-ctx.Done():
		return errors.Join(fmt.Errorf("%s did not finish: %w; see %s", p.label, ctx.Err(), p.log), p.end(ctx, 0))
	}
}

func (c *Cluster) start(ctx context.Context, m *member) error {
	if err := c.ensureRunning(ctx, m); err != nil {
		return err
	}
	return c.await(ctx, m, m.ready)
}

func (c *Cluster) ensureRunning(ctx context.Context, m *member) error {
	m.starting.Lock()
	defer m.starting.Unlock()
	if p := c.processOf(m); p != nil && p.alive() {
		return nil
	}
	if err := c.links.SetDown(m.name, false); err != nil {
		return fmt.Errorf("starting %s: %w", m.label, err)
	}
	_, err := c.spawn(ctx, job{member: m, label: m.label, command: m.command, disk: &m.disk}, func(exit error) {
		select {
		case c.crashed <- exit:
		default:
		}
	})
	return err
}

// spawn starts a job where Close will find it.
func (c *Cluster) spawn(ctx context.Context, j job, crashed func(error)) (*process, error) {
	c.spawning.RLock()
	defer c.spawning.RUnlock()
	if c.closed {
		return nil, fmt.Errorf("starting %s: the cluster is closed", j.label)
	} else if ctx.Err() != nil {
		return nil, fmt.Errorf("starting %s: %w", j.label, context.Cause(ctx))
	}
	p, err := startProcess(c.runner, j, c.logOf(j.member), crashed)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running[j.label] = p
	}
	return p, err
}

func (c *Cluster) processOf(m *member) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[m.label]
}

func (c *Cluster) await(ctx context.Context, m *member, ready probe) error {
	p := c.processOf(m)
	if p == nil {
		return fmt.Errorf("waiting for %s: the cluster is closed", m.label)
	}
	deadline := time.After(c.timeoutOf(m))
	for {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := ready(probeCtx, c.dial)
		cancel()
		if err == nil && p.alive() {
			return nil
		}
		select {
		case <-p.exited:
			return p.exit
		case <-deadline:
			return fmt.Errorf("%s did not serve within %v (%w); see %s", m.label, c.timeoutOf(m), err, p.log)
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", m.label, context.Cause(ctx))
		case <-time.After(probeEvery):
		}
	}
}
