package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/result"
)

// usageOf sums up the measured phase, between the first readings at or after its two ends.
// Messages are counted between the same two, so a late reading does not skew the cost of one.
func usageOf(readings []reading, warmup, duration time.Duration) *result.Usage {
	from := slices.IndexFunc(readings, func(r reading) bool { return r.at >= warmup })
	to := slices.IndexFunc(readings, func(r reading) bool { return r.at >= warmup+duration })
	if from < 0 || to <= from {
		return nil
	}
	phase := readings[from : to+1]
	first, last := phase[0], phase[len(phase)-1]
	u := &result.Usage{Seconds: (last.at - first.at).Seconds(), Messages: last.acked - first.acked, Unknown: unknownsOf(last)}
	for i, node := range last.nodes {
		u.Nodes = append(u.Nodes, result.NodeUsage{Name: node.Name, Spent: spentIn(phase, func(r reading) testbed.Usage { return r.nodes[i] })})
	}
	if len(u.Nodes) > 0 {
		u.Broker = spentIn(phase, allNodes)
	}
	u.Generator = result.GeneratorUsage{
		Spent:    spentIn(phase, func(r reading) testbed.Usage { return r.generator }),
		GCCycles: last.gcCycles - first.gcCycles, GCPauseUS: (last.gcPause - first.gcPause).Microseconds(),
	}
	u.Generator.WrittenBytes, u.Generator.WrittenBytesPerMessage = nil, nil
	u.Busy, u.Steal = machineShares(first, last)
	for i, r := range readings[1:] {
		if r.at > readings[i].at {
			u.Series = append(u.Series, usageInterval(readings[i], r))
		}
	}
	return u
}

// allNodes is known only as far as every node is.
func allNodes(r reading) (sum testbed.Usage) {
	for _, n := range r.nodes {
		sum.CPU += n.CPU
		sum.WrittenBytes += n.WrittenBytes
		sum.MemoryBytes = max(sum.MemoryBytes, n.MemoryBytes)
		if n.Unknown != nil {
			sum.Unknown = n.Unknown
		}
		if n.WritesUnknown != nil {
			sum.WritesUnknown = n.WritesUnknown
		}
	}
	return sum
}

func spentIn(phase []reading, of func(reading) testbed.Usage) (s result.Spent) {
	first, last := of(phase[0]), of(phase[len(phase)-1])
	if last.Unknown != nil {
		return s
	}
	// The first reading may hold a record from before the phase.
	var peak int64
	for _, r := range phase[1:] {
		peak = max(peak, of(r).MemoryBytes)
	}
	s.CPUS, s.PeakMemoryBytes = new((last.CPU - first.CPU).Seconds()), &peak
	if first.WritesUnknown == nil && last.WritesUnknown == nil {
		s.WrittenBytes = new(last.WrittenBytes - first.WrittenBytes)
	}
	if messages := float64(phase[len(phase)-1].acked - phase[0].acked); messages > 0 {
		if s.CPUPerMessageUS = new(*s.CPUS * 1e6 / messages); s.WrittenBytes != nil {
			s.WrittenBytesPerMessage = new(float64(*s.WrittenBytes) / messages)
		}
	}
	return s
}

func unknownsOf(r reading) (sentences []string) {
	switch nodes := allNodes(r); {
	case len(r.nodes) == 0:
		sentences = append(sentences, "The broker's CPU, memory and writes are not known, since brokerlab did not launch it.")
	case nodes.Unknown != nil:
		sentences = append(sentences, fmt.Sprintf("The nodes' CPU, memory and writes are not known: %v.", nodes.Unknown))
	case nodes.WritesUnknown != nil:
		sentences = append(sentences, fmt.Sprintf("The bytes that the nodes wrote are not known: %v.", nodes.WritesUnknown))
	}
	if r.generator.Unknown != nil {
		sentences = append(sentences, fmt.Sprintf("The generator's CPU and memory are not known: %v.", r.generator.Unknown))
	}
	if r.machine.Total == 0 {
		sentences = append(sentences, "This system does not tell how busy its cores were, or what a hypervisor withheld.")
	}
	return sentences
}

func machineShares(from, to reading) (busy, steal *float64) {
	total := float64(to.machine.Total - from.machine.Total)
	if from.machine.Total == 0 || total <= 0 {
		return nil, nil
	}
	idle, stolen := float64(to.machine.Idle-from.machine.Idle), float64(to.machine.Stolen-from.machine.Stolen)
	return new(min(1, max(0, 1-(idle+stolen)/total))), new(min(1, max(0, stolen/total)))
}

func usageInterval(from, to reading) result.UsageInterval {
	draw := func(before, after testbed.Usage) (d result.Draw) {
		if after.Unknown != nil {
			return d
		}
		d.Cores, d.MemoryBytes = new(float64(after.CPU-before.CPU)/float64(to.at-from.at)), &after.MemoryBytes
		if after.WritesUnknown == nil {
			d.WrittenBytes = new(after.WrittenBytes - before.WrittenBytes)
		}
		return d
	}
	interval := result.UsageInterval{
		StartS: from.at.Seconds(), EndS: to.at.Seconds(),
		Generator: draw(from.generator, to.generator), GCPauseUS: (to.gcPause - from.gcPause).Microseconds(),
	}
	interval.Generator.WrittenBytes = nil
	_, interval.Steal = machineShares(from, to)
	for i := range to.nodes {
		interval.Nodes = append(interval.Nodes, draw(from.nodes[i], to.nodes[i]))
	}
	return interval
}
