// Package redisinfo owns reading the texts in which Redis describes itself.
package redisinfo

import (
	"net"
	"slices"
	"strconv"
	"strings"
)

// Fields is the reply to INFO or CLUSTER INFO.
type Fields map[string]string

// Parse reads lines of name:value.
func Parse(text string) Fields {
	fields := Fields{}
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			fields[name] = value
		}
	}
	return fields
}

// Number returns zero for a field that is missing.
func (f Fields) Number(name string) int64 {
	n, _ := strconv.ParseInt(f[name], 10, 64)
	return n
}

// OnlineReplicas counts a primary's replicas that are past their first copy.
func (f Fields) OnlineReplicas() (n int) {
	for name, value := range f {
		if strings.HasPrefix(name, "slave") && strings.Contains(value, "state=online") {
			n++
		}
	}
	return n
}

// Node is a line of CLUSTER NODES.
type Node struct {
	Address string
	Flags   []string
	Epoch   int64
	// Slots are the first and the last of each range that it serves.
	Slots [][2]int
}

// Nodes passes over lines that it cannot read.
func Nodes(text string) (nodes []Node) {
	const addressField, flagsField, epochField, firstSlotField = 1, 2, 6, 8
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < firstSlotField {
			continue
		}
		address, _, _ := strings.Cut(fields[addressField], "@")
		colon := strings.LastIndex(address, ":")
		epoch, err := strconv.ParseInt(fields[epochField], 10, 64)
		if colon < 0 || err != nil {
			continue
		}
		n := Node{Address: net.JoinHostPort(address[:colon], address[colon+1:]), Flags: strings.Split(fields[flagsField], ","), Epoch: epoch}
		for _, slots := range fields[firstSlotField:] {
			from, to, isRange := strings.Cut(slots, "-")
			if !isRange {
				to = from
			}
			// A slot on the move is in brackets, and is listed plainly too by its owner.
			first, firstErr := strconv.Atoi(from)
			if last, err := strconv.Atoi(to); firstErr == nil && err == nil {
				n.Slots = append(n.Slots, [2]int{first, last})
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// Owns reports whether the node is the slot's primary.
func (n Node) Owns(slot int) bool {
	return slices.ContainsFunc(n.Slots, func(r [2]int) bool { return r[0] <= slot && slot <= r[1] })
}
