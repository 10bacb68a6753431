package loadgen

// Turns is the part of a schedule that one of several machines sends: of every
// Cycle sends, those from First on in steps of Step. Together they send just
// what one machine would. The zero value takes every send.
type Turns struct{ First, Step, Cycle int }

// inWhole returns where this machine's nth send is in the whole schedule.
func (t Turns) inWhole(n uint64) uint64 {
	if t.Cycle == 0 {
		return n
	}
	each := t.within(uint64(t.Cycle))
	return n/each*uint64(t.Cycle) + n%each*uint64(t.Step) + uint64(t.First)
}

// among counts this machine's sends among the first n of the whole schedule.
func (t Turns) among(n uint64) uint64 {
	if t.Cycle == 0 {
		return n
	}
	cycle := uint64(t.Cycle)
	return n/cycle*t.within(cycle) + t.within(n%cycle)
}

func (t Turns) within(n uint64) uint64 { return (n + uint64(t.Step-1-t.First)) / uint64(t.Step) }
