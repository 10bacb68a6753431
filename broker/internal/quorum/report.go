package quorum

import (
	"errors"
	"fmt"
	"slices"
)

var errReplaced = errors.New("the folder is an old copy: this node has since rejoined the cluster with another; " +
	"use that one, or empty this one")

func errOtherNodes(founders, nodes []int32) error {
	return fmt.Errorf("the cluster was formed with the nodes %v, and this node was started with %v; the nodes cannot be changed", founders, nodes)
}

// report is what a node tells a peer about itself, both in asking and in answering.
type report struct {
	identity
	// Nodes is the list that it was started with.
	Nodes   []int32 `json:"nodes"`
	Members members `json:"members"`
}

func (r report) clusterID() string {
	if r.Cluster == nil {
		return ""
	}
	return r.Cluster.ID
}

// survey is one round of answers from the peers, and what follows from them.
type survey struct {
	own      report
	answers  []report
	complete bool // no more answers will come
}

// objection returns why this node must not run, if the answers show that.
func (s survey) objection() error {
	sizes := map[string]int{}
	var otherNodes []int32
	sameNodes := false
	for _, a := range s.answers {
		if a.Cluster == nil {
			continue
		}
		sizes[a.Cluster.ID]++
		switch {
		case a.Members.isRetired(s.own.member):
			return errReplaced
		case s.own.Cluster != nil && a.Cluster.ID != s.own.Cluster.ID && sizes[a.Cluster.ID] > len(s.own.Nodes)/2:
			return fmt.Errorf("the folder belongs to cluster %s, and the peers are cluster %s; use this node's own folder, or an empty one",
				s.own.Cluster.ID, a.Cluster.ID)
		case slices.Equal(a.Nodes, s.own.Nodes):
			sameNodes = true
		default:
			otherNodes = a.Nodes
		}
	}
	if s.complete && s.own.Cluster == nil && otherNodes != nil && !sameNodes {
		return errOtherNodes(otherNodes, s.own.Nodes)
	}
	return nil
}

// invitation returns an answer whose cluster counts this new node as a member.
// Waiting for one keeps it from siding with a stray folder, which can admit nobody.
func (s survey) invitation() (report, bool) {
	for _, a := range s.answers {
		if a.Cluster != nil && slices.Equal(a.Nodes, s.own.Nodes) &&
			(a.Cluster.Founders[s.own.Node] == s.own.RaftID || a.Members.isLearner(s.own.member)) {
			return a, true
		}
	}
	return report{}, false
}

// founders returns the members of a new cluster, if this node is to form one.
// Only the lowest node does, so that there cannot be two.
func (s survey) founders() (map[int32]uint64, bool) {
	founders := map[int32]uint64{s.own.Node: s.own.RaftID}
	for _, a := range s.answers {
		if a.Cluster == nil && slices.Equal(a.Nodes, s.own.Nodes) {
			founders[a.Node] = a.RaftID
		}
	}
	return founders, s.own.Node == s.own.Nodes[0] && len(founders) == len(s.own.Nodes)
}

// obstacle says what the node is waiting for.
func (s survey) obstacle() string {
	silent := slices.DeleteFunc(slices.Clone(s.own.Nodes), func(node int32) bool {
		return node == s.own.Node || slices.ContainsFunc(s.answers, func(a report) bool { return a.Node == node })
	})
	goal := "a leader, which takes a majority of the voters"
	formed := s.own.Cluster != nil || slices.ContainsFunc(s.answers, func(a report) bool { return a.Cluster != nil })
	switch {
	case !formed:
		goal = "the cluster to form, which takes every node"
	case !s.own.Members.isVoter(s.own.member):
		goal = "admission as a voter, which takes a majority of the nodes with their folders intact"
	}
	for _, a := range s.answers {
		switch {
		case !slices.Equal(a.Nodes, s.own.Nodes):
			goal += fmt.Sprintf("; node %d was started with the nodes %v", a.Node, a.Nodes)
		case s.own.Cluster != nil && a.Cluster != nil && a.Cluster.ID != s.own.Cluster.ID:
			goal += fmt.Sprintf("; node %d is of another cluster", a.Node)
		}
	}
	if len(silent) > 0 {
		goal += fmt.Sprintf("; no answer from the nodes %v", silent)
	}
	return goal
}
