package result

import "time"

// Kind tells apart the results that are made of several runs.
type Kind string

// The kinds of study.
const (
	GateKind     Kind = "gate"
	CapacityKind Kind = "capacity"
	SweepKind    Kind = "sweep"
)

// Study is the content of result.json for a command that makes several runs.
// Each of those has a run folder, which the study names relative to its own, with slashes.
type Study struct {
	Version int     `json:"version"`
	Kind    Kind    `json:"kind"`
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Reasons and Warnings are as in a Run.
	Reasons  []string  `json:"reasons,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Started  time.Time `json:"started"`
	ElapsedS float64   `json:"elapsed_s"`

	// Only the one that Kind names is set.
	Gate     *Gate     `json:"gate,omitempty"`
	Capacity *Capacity `json:"capacity,omitempty"`
	Sweep    *Sweep    `json:"sweep,omitempty"`

	Machine Machine `json:"machine"`
	Command string  `json:"command"`
}

// Sweep is one scenario with some keys varied.
type Sweep struct {
	// Keys are the scenario keys that vary, such as "workload.size".
	Keys    []string `json:"keys"`
	Repeats int      `json:"repeats"`
	// Variants has every combination of values, the last key varying fastest.
	Variants []Variant `json:"variants"`
}

// Variant is one combination of a sweep's values.
type Variant struct {
	// Label is for people, such as "size=1KiB, acks=all".
	Label string `json:"label"`
	// Values has one for each of the sweep's keys, as the user wrote it.
	Values []string `json:"values"`
	// Runs are in the order that they were made. An interrupted sweep has fewer than its repeats.
	Runs []Sample `json:"runs"`
}

// Sample is one run of a study.
type Sample struct {
	// Dir is its run folder. It is empty if it has none here.
	Dir     string  `json:"dir,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Figures are keyed by the names that thresholds have. Times are in microseconds,
	// sizes in bytes and rates in messages a second. What was not measured is left out.
	Figures map[string]float64 `json:"figures"`
}

// Capacity is a search for the highest rate that holds.
type Capacity struct {
	Target string `json:"target"`
	// Objective has a phrase for each bound, such as "end_to_end_p99 at most 100ms".
	Objective []string `json:"objective"`
	// Rate is the one that the longer run confirmed, in messages a second, or zero if none was.
	Rate      float64 `json:"rate"`
	BytesPerS float64 `json:"bytes_per_s"`
	// Dir is the run folder of that confirmation.
	Dir string `json:"dir,omitempty"`
	// MissedRate is the lowest above Rate that did not hold, and Limit is why not.
	MissedRate float64 `json:"missed_rate"`
	Limit      Limit   `json:"limit,omitempty"`
	Trials     []Trial `json:"trials"`
}

// Limit is what kept a rate from holding.
type Limit string

// The limits. With any but TargetLimit, the target may be able to do more.
const (
	// TargetLimit is the broker, or the way to it.
	TargetLimit Limit = "target"
	// GeneratorLimit means that the generator fell behind by its own fault.
	GeneratorLimit Limit = "generator"
	// MachineLimit means that the generator's machine had no CPU to spare.
	MachineLimit Limit = "machine"
	// QuotaLimit means that the broker throttled the clients, by a rule of its operator's.
	QuotaLimit Limit = "quota"
	// UnknownLimit means that the run was inconclusive for another reason.
	UnknownLimit Limit = "unknown"
)

// Trial is one run of a search.
type Trial struct {
	Sample
	// Rate is what was offered. Zero means flat out, which only gives the search a start.
	Rate float64 `json:"rate"`
	// Confirming means that it was a longer run.
	Confirming bool `json:"confirming"`
	Held       bool `json:"held"`
	// Limit and Why, a sentence, are set if it did not hold.
	Limit Limit  `json:"limit,omitempty"`
	Why   string `json:"why,omitempty"`
}

// Gate is a candidate judged against a baseline.
type Gate struct {
	Baseline  Side `json:"baseline"`
	Candidate Side `json:"candidate"`
	// Paired means that the sides ran in turns, so that their runs of one index belong together.
	Paired bool `json:"paired"`
	// Looks are the numbers of pairs, or else of runs, after which a verdict was allowed.
	// Judged is the one that Metrics are from, or zero if none was reached.
	Looks  []int `json:"looks"`
	Judged int   `json:"judged"`
	// ErrorRate bounds the chance of a wrong fail, and likewise of a wrong pass, over all looks and metrics.
	ErrorRate float64      `json:"error_rate"`
	Metrics   []Comparison `json:"metrics"`
	// Differences has a phrase for each setting in which the sides differ.
	Differences []string `json:"differences,omitempty"`
}

// Side is the baseline or the candidate.
type Side struct {
	Name string `json:"name"`
	// Saved means that its runs were made earlier.
	Saved bool     `json:"saved"`
	Runs  []Sample `json:"runs"`
}

// Comparison is one metric of a gate. Its ratios are the candidate's figure over
// the baseline's, or the inverse for throughput, so that higher is always worse.
type Comparison struct {
	Name string `json:"name"`
	// Gated is false for a metric that is only shown.
	Gated   bool    `json:"gated"`
	Verdict Verdict `json:"verdict"`
	// Baseline and Candidate are medians, in the units of Sample.Figures.
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
	// Ratio is the median ratio, or zero if no run had the figure.
	Ratio float64 `json:"ratio"`
	// Low and High bound it. One is nil if too few runs had the figure.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// Margin is the ratio that is tolerated.
	Margin float64 `json:"margin"`
	// Detectable is the least ratio that would have failed, with this noise.
	Detectable *float64 `json:"detectable"`
	// Ratios has one for each pair, or else for each of the candidate's runs
	// against the baseline's median. It is nil where a run was of no use.
	Ratios []*float64 `json:"ratios"`
}
