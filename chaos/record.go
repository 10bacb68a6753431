package chaos

import (
	"fmt"
	"time"
)

// Record is what became of one fault.
type Record struct {
	// Fault has its defaults filled in.
	Fault Fault
	// Nodes and Peers are what its selectors chose.
	Nodes, Peers []string
	// Began is zero if the fault never fired. Lifted is when healing began, and
	// Healed when that was done: for a killed node, when it served again.
	Began, Lifted, Healed time.Time
	// Restored, for a fault that loses data, is when the replicas were next seen
	// to be in sync. It is zero if the schedule ended first.
	Restored time.Time
	Bite     Bite
	// Err is why it could not be injected or healed.
	Err error
}

// String names the fault and what it struck, as in "kill node 2 (leader)".
func (r Record) String() string {
	f := r.Fault
	text := string(f.Do)
	if f.Request != "" {
		text += " of " + f.Request + " at"
	}
	if f.Node != "" {
		text += " " + nameNodes(r.Nodes, f.Node)
	} else if len(r.Nodes) > 0 {
		text += " from " + nameNodes(r.Nodes, "")
	}
	if f.Peer != "" && f.OneWay {
		text += " to " + nameNodes(r.Peers, f.Peer)
	} else if f.Peer != "" {
		text += " and " + nameNodes(r.Peers, f.Peer)
	}
	if f.Delay > 0 {
		text += fmt.Sprintf(" by %v", f.Delay)
	}
	if f.Count > 1 {
		text += fmt.Sprintf(" ×%d", f.Count)
	}
	return text
}

func nameNodes(nodes []string, s Selector) string {
	if len(nodes) == 0 || s == Clients {
		return string(s)
	}
	text := "node " + join(nodes)
	if len(nodes) > 1 {
		text = "nodes " + join(nodes)
	}
	if s.isRole() {
		text += " (" + string(s) + ")"
	}
	return text
}
