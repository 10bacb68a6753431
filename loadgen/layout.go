package loadgen

import (
	"fmt"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// The topics of a pipeline, by what has happened to the transfers in each.
const (
	requested int32 = iota
	withdrawn
	deposited
	pipelineTopics
)

// noOutput is the output of a subscription that only reads.
const noOutput = -1

// Destinations counts the topics to provision. The producers send to the first
// Topics of them, and consumers to the rest.
func (w Workload) Destinations() int {
	switch {
	case w.Service != nil && w.Service.OutputFile == "":
		return 2
	case w.Pipeline != nil:
		return int(pipelineTopics)
	case w.Delivery == history.ExactlyOnce && w.Subscriptions > 0:
		return w.Topics + 1
	default:
		return w.Topics
	}
}

// Copies is how many messages the broker stores for each that a producer sends.
func (w Workload) Copies() int {
	if w.Pipeline != nil || w.Service != nil {
		return w.Destinations()
	}
	copies := 1
	for _, r := range w.routes() {
		if r.output != noOutput {
			copies++
		}
	}
	return copies
}

// GroupNames lists the consumer groups to provision.
func (w Workload) GroupNames() []string {
	var names []string
	for _, r := range w.routes() {
		for _, c := range r.cohorts {
			names = append(names, c.name)
		}
	}
	return names
}

// Header is the history's, for these destinations and this promise.
func (w Workload) Header(destinations []string, promise history.Promise) history.Header {
	views := w.Views()
	return history.Header{Topics: destinations, Subscriptions: len(views), Views: views, NoReadBack: !w.replays(), Promise: promise}
}

// Views describes the subscriptions.
func (w Workload) Views() []history.ViewSpec {
	if w.Service != nil {
		return []history.ViewSpec{{Name: history.Application, Sharing: history.Service}}
	}
	var views []history.ViewSpec
	for _, r := range w.routes() {
		v := history.ViewSpec{Processes: w.recordsProcessing(r)}
		if w.Groups != nil {
			v.Sharing = history.Group
		} else if w.isQueue() {
			v.Sharing, v.MarksRepeats = history.Queue, w.marksRepeats()
		}
		if len(r.topics) < w.Destinations() {
			v.Topics = r.topics
		}
		views = append(views, v)
	}
	return views
}

// recordsProcessing leaves out a guarded stage. Its messages and its effects do
// not pair off, so the bank's books alone judge it.
func (w *Workload) recordsProcessing(r route) bool {
	if w.Pipeline == nil {
		return w.Groups != nil || w.isQueue()
	}
	return (r.output != noOutput || w.isQueue()) && (w.Delivery == history.ExactlyOnce || w.Pipeline.Guard == NoGuard)
}

func (w Workload) isolation() client.Isolation {
	if w.Delivery == history.ExactlyOnce {
		return client.ReadCommitted
	}
	return client.ReadUncommitted
}

// needsMarkers holds wherever a transaction, the run's or another's, may end a partition.
func (w Workload) needsMarkers() bool { return w.Delivery == history.ExactlyOnce || w.Shared }

func (w Workload) producersOnly() bool { return w.Subscriptions == 0 || w.ConsumeAfter }

// endToEndUntil says where end-to-end latency stops.
func (w Workload) endToEndUntil() string {
	switch {
	case w.producersOnly():
		return ""
	case w.Service != nil:
		return "the application's first output for the message is read"
	case w.Pipeline != nil:
		return "a consumer has the transfer from the third topic"
	case w.isQueue():
		return "a worker first starts on the message"
	case w.Delivery == history.ExactlyOnce:
		return "a consumer's transaction, with its output and offsets, is acknowledged as committed"
	case w.Delivery == history.AtMostOnce:
		return "a consumer has received the message and its commit is acknowledged"
	default:
		return "a consumer first receives the message"
	}
}

// route is one subscription: what it reads, and where its results go.
type route struct {
	topics []int32
	output int32
	// cohorts is empty without groups.
	cohorts []cohort
}

// cohort is one consumer group of a subscription. Each topic has its own, as in
// the OpenMessaging Benchmark, for as long as there are clients enough.
type cohort struct {
	name   string
	topics []int32
}

func (w Workload) routes() []route {
	var routes []route
	switch {
	case w.Service != nil:
	case w.Pipeline != nil && w.isQueue():
		routes = []route{{topics: []int32{requested, withdrawn, deposited}, output: noOutput}}
	case w.Pipeline != nil:
		routes = []route{
			{topics: []int32{requested}, output: withdrawn},
			{topics: []int32{withdrawn}, output: deposited},
			{topics: []int32{deposited}, output: noOutput},
		}
	default:
		r := route{topics: make([]int32, w.Topics), output: noOutput}
		for i := range r.topics {
			r.topics[i] = int32(i)
		}
		if w.Delivery == history.ExactlyOnce {
			r.output = int32(w.Topics)
		}
		for range w.Subscriptions {
			routes = append(routes, r)
		}
	}
	if w.Groups == nil {
		return routes
	}
	for i := range routes {
		r := &routes[i]
		if w.Groups.Name != "" {
			r.cohorts = []cohort{{w.Groups.Name, r.topics}}
			continue
		}
		for n, s := range divide(len(r.topics), max(1, MaxClients/(len(routes)*w.Consumers))) {
			r.cohorts = append(r.cohorts, cohort{fmt.Sprintf("%s-subscription-%d-%d", w.Groups.Prefix, i+1, n), r.topics[s.first:][:s.count]})
		}
	}
	return routes
}
