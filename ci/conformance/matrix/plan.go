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
	"github.com/brokerlab/brokerlab/internal/badinput"
)

const kafkaSuite = "kafka"

// ErrBadInput is wrapped by errors that the user can fix in what they asked
// for. Any other error means that the run could not be made.
var ErrBadInput = badinput.Err

// Source is what a user gave for one run. Errors name the command's flags.
type Source struct {
	// Suite is "kafka", as is the empty string.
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
	columns         []*column
	strict          bool
	warnings        []string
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
	if source.Suite != "" && source.Suite != kafkaSuite {
		return nil, fmt.Errorf("--suite: this release has no suite %.40q; use %s", source.Suite, kafkaSuite)
	}
	pattern, err := regexp.Compile(source.Run)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	p := &Plan{suite: suite, strict: source.Strict}
	p.selected = slices.DeleteFunc(slices.Clone(suite), func(c check.Case) bool { return !pattern.MatchString(c.ID()) })
	if len(p.selected) == 0 {
		return nil, errors.New("--run: matches no case; --list shows their names")
	}
	if err := p.addTargets(source.Targets); err != nil {
		return nil, err
	}
	if err := p.sizeTargets(source.Nodes); err != nil {
		return nil, err
	}
	return p, p.readKnownFailures(source.KnownFailures)
}

// Cases returns the full names of the selected cases.
func (p *Plan) Cases() []string {
	var names []string
	for _, c := range p.selected {
		names = append(names, c.ID())
	}
	return names
}
