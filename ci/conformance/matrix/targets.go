package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/known"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/internal/target"
)

// column is one target of a plan.
type column struct {
	ref target.Ref
	// name is in the results, and slug in the names of files.
	name, slug string
	nodes      int
	knownPath  string
	known      known.List
}

func (c *column) launched() bool { return c.ref.URL == "" }

func (c *column) testbedOptions() testbed.Options {
	return testbed.Options{System: c.ref.System, File: c.ref.File, Nodes: c.nodes, QuickStart: true}
}

func (c *column) newKnownFile() string { return "known-failures-" + c.slug + ".txt" }

func (p *Plan) addTargets(texts []string) error {
	if len(texts) == 0 {
		texts = []string{"reference"}
	}
	for _, text := range texts {
		ref, err := target.Parse(target.Any, text, ".")
		if err != nil {
			return fmt.Errorf("--target: %w", err)
		}
		if _, secure := target.CutTLS(ref.URL); secure || ref.Login != (target.Login{}) {
			return errors.New("--target: conform takes no TLS and no login, since its cases speak to the socket themselves; use a plain listener")
		}
		c := &column{ref: ref, name: cmp.Or(ref.System, ref.URL, text)}
		if p.columnOf(ref) != nil {
			return fmt.Errorf("--target: %s is given twice; keep one of the two", c.name)
		}
		stem := cmp.Or(ref.System, ref.URL, strings.TrimSuffix(filepath.Base(text), filepath.Ext(text)))
		// Some file systems ignore letter case.
		base := strings.ToLower(runfolder.FileName(stem))
		c.slug = base
		for n := 2; slices.ContainsFunc(p.columns, func(other *column) bool { return other.slug == c.slug }); n++ {
			c.slug = fmt.Sprintf("%s-%d", base, n)
		}
		p.columns = append(p.columns, c)
	}
	return nil
}

func (p *Plan) columnOf(ref target.Ref) *column {
	if i := slices.IndexFunc(p.columns, func(c *column) bool { return c.ref == ref }); i >= 0 {
		return p.columns[i]
	}
	return nil
}

// sizeTargets lets a target that has only one size keep it, with a warning, as
// long as another takes the number. Otherwise the two could not be compared.
func (p *Plan) sizeTargets(nodes int) error {
	if nodes < 0 || nodes > target.MaxNodes {
		return fmt.Errorf("--nodes: use a number from 1 to %d", target.MaxNodes)
	}
	taken, refusal := nodes == 0, errors.New("applies only to a target that brokerlab launches, and not to a URL")
	for _, c := range p.columns {
		if !c.launched() {
			continue
		}
		if err := testbed.Validate(c.testbedOptions()); err != nil {
			return err
		}
		c.nodes = nodes
		if err := testbed.Validate(c.testbedOptions()); err != nil {
			c.nodes, refusal = 0, err
			p.warnings = append(p.warnings, fmt.Sprintf("%s cannot have %d nodes, so it kept its own number.", c.name, nodes))
		} else {
			taken = true
		}
	}
	if !taken {
		return fmt.Errorf("--nodes: %w", refusal)
	}
	return nil
}

// sizeForFailover gives a system three nodes, unless it has a size of its own.
func (c *column) sizeForFailover() error {
	if !c.launched() {
		return nil
	}
	if c.nodes = 3; c.ref.File != "" || testbed.Validate(c.testbedOptions()) != nil {
		c.nodes = 0
	}
	return testbed.Validate(c.testbedOptions())
}

func (p *Plan) readKnownFailures(arguments []string) error {
	// The nil column stands for every target without a file of its own.
	paths := map[*column]string{}
	for _, argument := range arguments {
		c, path, err := p.splitKnownFailures(argument)
		if err != nil {
			return fmt.Errorf("--known-failures: %w", err)
		}
		if paths[c] != "" {
			return fmt.Errorf("--known-failures: %s and %s are for the same target; write TARGET=FILE, once for each", paths[c], path)
		}
		paths[c] = path
	}
	for _, c := range p.columns {
		var err error
		c.knownPath = cmp.Or(paths[c], paths[nil])
		if c.known, err = known.Read(c.knownPath, p.suite); err != nil {
			return fmt.Errorf("--known-failures: %w", err)
		}
	}
	return nil
}

func (p *Plan) splitKnownFailures(argument string) (c *column, path string, err error) {
	name, path, named := strings.Cut(argument, "=")
	if _, statErr := os.Stat(argument); statErr == nil || !named {
		path = argument
	} else if ref, _ := target.Parse(target.Any, name, "."); p.columnOf(ref) != nil {
		c = p.columnOf(ref)
	} else {
		return nil, "", fmt.Errorf("what stands before = is not a target of this run; write it as after --target, as in %s=FILE", p.columns[0].name)
	}
	if path == "" {
		return nil, "", errors.New("names no file; write FILE or TARGET=FILE")
	}
	return c, path, nil
}
