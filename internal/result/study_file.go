package result

import (
	"fmt"
	"path/filepath"
)

// SaveStudy is Save for a gate, a capacity search or a sweep.
func SaveStudy(dir string, s Study) error {
	s.Version = FormatVersion
	return save(dir, s)
}

// IsStudy reports whether dir holds the result of a gate, a capacity search or a sweep.
func IsStudy(dir string) bool {
	var header struct {
		Verdict Verdict `json:"verdict"`
		Kind    Kind    `json:"kind"`
	}
	// Whichever loader comes next reports the error.
	_ = load(dir, &header, &header.Verdict)
	return header.Kind != ""
}

// LoadStudy is Load for the folder of a study. The runs that it names are inside that folder.
func LoadStudy(dir string) (*Study, error) {
	var s Study
	if err := load(dir, &s, &s.Verdict); err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("%s: malformed: %w", filepath.Join(dir, fileName), err)
	}
	return &s, nil
}

func (s *Study) validate() error {
	var samples []Sample
	switch {
	case s.Kind == GateKind && s.Gate != nil:
		samples = append(append(samples, s.Gate.Baseline.Runs...), s.Gate.Candidate.Runs...)
	case s.Kind == CapacityKind && s.Capacity != nil:
		samples = append(samples, Sample{Dir: s.Capacity.Dir})
		for _, t := range s.Capacity.Trials {
			samples = append(samples, t.Sample)
		}
	case s.Kind == SweepKind && s.Sweep != nil:
		for _, v := range s.Sweep.Variants {
			samples = append(samples, v.Runs...)
		}
	default:
		return fmt.Errorf("kind is %.40q; want gate, capacity or sweep, beside an object of that name", s.Kind)
	}
	for _, sample := range samples {
		if sample.Dir != "" && !filepath.IsLocal(filepath.FromSlash(sample.Dir)) {
			return fmt.Errorf("the run %.200q is outside the folder", sample.Dir)
		}
	}
	return nil
}
