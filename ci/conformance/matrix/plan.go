// Package matrix runs a conformance suite against several targets, launching
// each in turn, and saves the run folder. It is what "brokerlab conform" calls.
package matrix

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/matrix/internal/semantics"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/target"
)

const kafkaSuite = "kafka"

var errNoMatch = errors.New("--run: matches no case; --list shows their names")

// Source is what a user gave for one run. Errors name the command's flags.
type Source struct {
	// Suite is "kafka", as is the empty string, or "semantics".
	Suite string
	// Run is a regular expression that selects cases by their full names.
	Run string
	// Targets are systems, URLs and target files. None means "reference".
	Targets []string
	// Nodes is for the targets that are launched. Zero means each one's default.
	Nodes int
	// KnownFailures are each TARGET=FILE, or FILE for every target without its own.
	KnownFailures []string
	// Strict makes the run fail unless every known-failures file is exact.
	Strict bool
}

// Plan is a run that is ready to be made.
type Plan struct {
	suite, selected []check.Case
	// experiments are those selected of the semantics suite, which has no cases.
	experiments []semantics.Experiment
	columns     []*column
	strict      bool
	warnings    []string
}

// Load reads and checks a source, and starts nothing.
func Load(source Source) (*Plan, error) {
	p, err := load(source, cases.Kafka())
	if err != nil {
		return nil, badinput.Mark(err)
	}
	return p, nil
}

func load(source Source, suite []check.Case) (*Plan, error) {
	pattern, err := regexp.Compile(source.Run)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	switch source.Suite {
	case "", kafkaSuite:
	case result.SemanticsSuite:
		return loadSemantics(source, pattern)
	default:
		return nil, fmt.Errorf("--suite: there is no suite %.40q; use %s or %s", source.Suite, kafkaSuite, result.SemanticsSuite)
	}
	p := &Plan{suite: suite, strict: source.Strict}
	p.selected = slices.DeleteFunc(slices.Clone(suite), func(c check.Case) bool { return !pattern.MatchString(c.ID()) })
	if len(p.selected) == 0 {
		return nil, errNoMatch
	}
	if err := p.addTargets(source.Targets); err != nil {
		return nil, err
	}
	for _, c := range p.columns {
		if c.ref.Protocol() != target.Kafka {
			return nil, fmt.Errorf("--target: %s does not speak Kafka's protocol; try --suite %s", c.name, result.SemanticsSuite)
		}
	}
	if err := p.sizeTargets(source.Nodes); err != nil {
		return nil, err
	}
	return p, p.readKnownFailures(source.KnownFailures)
}

func loadSemantics(source Source, pattern *regexp.Regexp) (*Plan, error) {
	if source.Strict || len(source.KnownFailures) > 0 {
		return nil, fmt.Errorf("--strict and --known-failures are for the %s suite alone", kafkaSuite)
	}
	p := &Plan{experiments: slices.DeleteFunc(semantics.All(), func(e semantics.Experiment) bool { return !pattern.MatchString(e.ID()) })}
	if len(p.experiments) == 0 {
		return nil, errNoMatch
	}
	if err := p.addTargets(source.Targets); err != nil {
		return nil, err
	}
	if source.Nodes != 0 {
		return p, p.sizeTargets(source.Nodes)
	}
	for _, c := range p.columns {
		if err := c.sizeForFailover(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// suiteName also returns how many cases the whole suite has.
func (p *Plan) suiteName() (name string, cases int) {
	if p.experiments != nil {
		return result.SemanticsSuite, len(semantics.All())
	}
	return kafkaSuite, len(p.suite)
}

// Cases returns the full names of the selected cases.
func (p *Plan) Cases() []string {
	var names []string
	for _, c := range p.selected {
		names = append(names, c.ID())
	}
	for _, e := range p.experiments {
		names = append(names, e.ID())
	}
	return names
}
