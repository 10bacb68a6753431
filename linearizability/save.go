package linearizability

import (
	"encoding/json"
	"os"
	"path/filepath"
)

const findingsVersion = 1

type savedReport struct {
	Version   int             `json:"version"`
	Verdict   Verdict         `json:"verdict"`
	Reasons   []string        `json:"reasons,omitempty"`
	Messages  savedMessages   `json:"messages"`
	Anomalies []savedFinding  `json:"anomalies"`
	Porcupine []savedCoverage `json:"porcupine,omitempty"`
}

type savedMessages struct {
	Sent     int64 `json:"sent"`
	Acked    int64 `json:"acked"`
	Failed   int64 `json:"failed"`
	Unknown  int64 `json:"unknown"`
	Received int64 `json:"received"`
}

type savedFinding struct {
	Kind          Anomaly        `json:"kind"`
	Count         int64          `json:"count"`
	Allowed       bool           `json:"allowed"`
	Promise       string         `json:"promise"`
	Excuse        string         `json:"excuse,omitempty"`
	Examples      []savedExample `json:"examples,omitempty"`
	Faults        []string       `json:"faults,omitempty"`
	Visualization string         `json:"visualization,omitempty"`
}

type savedExample struct {
	Text     string   `json:"text"`
	Evidence []string `json:"evidence,omitempty"`
}

type savedCoverage struct {
	Model   string `json:"model"`
	Checked int64  `json:"checked"`
	Total   int64  `json:"total"`
}

// Save writes findings.json into a folder, and each visualization as
// ANOMALY.html. It returns the paths of the files.
func (r *Report) Save(dir string) (paths []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	c := r.Counts
	saved := savedReport{Version: findingsVersion, Verdict: r.Verdict, Reasons: r.Reasons,
		Messages: savedMessages{c.Sent, c.Acked, c.Failed, c.Unknown, c.Received}}
	for _, coverage := range r.Coverage {
		saved.Porcupine = append(saved.Porcupine, savedCoverage(coverage))
	}
	for _, f := range r.Findings {
		s := savedFinding{Kind: f.Anomaly, Count: f.Count, Allowed: f.Excuse != "", Promise: f.Anomaly.Promise(), Excuse: f.Excuse, Faults: f.Faults}
		for _, example := range f.Examples {
			s.Examples = append(s.Examples, savedExample(example))
		}
		if f.Visualization != "" {
			s.Visualization = string(f.Anomaly) + ".html"
			paths = append(paths, filepath.Join(dir, s.Visualization))
			if err := os.WriteFile(paths[len(paths)-1], []byte(f.Visualization), 0o644); err != nil {
				return nil, err
			}
		}
		saved.Anomalies = append(saved.Anomalies, s)
	}
	text, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "findings.json")
	return append(paths, path), os.WriteFile(path, append(text, '\n'), 0o644)
}
