package result

// Application is a user's own program, which took the consumers' place.
type Application struct {
	Command   string `json:"command"`
	Instances int    `json:"instances"`
	// Claims is the delivery mode that it was judged by.
	Claims string `json:"claims"`
	// Input and Output are destinations, or for Output a file.
	Input  string `json:"input"`
	Output string `json:"output"`
	// Outputs counts those with an input's id, and Unidentified the rest.
	Outputs      int64 `json:"outputs"`
	Unidentified int64 `json:"unidentified"`
	// Unanswered counts the acknowledged inputs without an output, and Repeated those with several.
	Unanswered int64 `json:"unanswered"`
	Repeated   int64 `json:"repeated"`
	// Keys is zero if the inputs had none, so that there was no order to check.
	// ScatteredKeys had their outputs in several partitions, and were checked only within each.
	Keys          int   `json:"keys"`
	ScatteredKeys int64 `json:"scattered_keys,omitempty"`
	// Exits are the ends of instances that no fault caused.
	Exits []LogLine `json:"exits,omitempty"`
	// Log holds the lines around each fault and at both ends of the run, in order of time, out of LogLines.
	Log      []LogLine `json:"log,omitempty"`
	LogLines int64     `json:"log_lines"`
}

// LogLine is something that an instance wrote or did. Before the load, its time is negative.
type LogLine struct {
	AtS      float64 `json:"at_s"`
	Instance int     `json:"instance"`
	Text     string  `json:"text"`
}
