package chaos

import (
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Action is what a fault does.
type Action string

// The actions. Those that end a node start it again when they are healed.
const (
	Kill  Action = "kill"
	Stop  Action = "stop"
	Pause Action = "pause"
	// Restart is a Stop that needs no duration.
	Restart Action = "restart"
	// RollingRestart restarts the nodes in turn, and lets the replicas catch up in between.
	RollingRestart Action = "rolling-restart"
	// Wipe kills a node and empties its disk.
	Wipe Action = "wipe"

	// Isolate cuts each node off from all other nodes, but not from clients.
	Isolate Action = "isolate"
	// Split cuts off the largest minority that holds the nodes.
	Split Action = "split"
	// Cut blocks the links between the nodes and their peers.
	Cut        Action = "cut"
	CutClients Action = "cut-clients"
	Delay      Action = "delay"
	Throttle   Action = "throttle"
	Reset      Action = "reset"

	// DropReply lets a request be applied, and breaks its connection in place of the reply.
	DropReply     Action = "drop-reply"
	HoldRequest   Action = "hold-request"
	RepeatRequest Action = "repeat-request"

	// PowerCut kills a node and discards what it had not synced.
	PowerCut Action = "power-cut"
	// TornWrite is a PowerCut that keeps some parts of what was not synced.
	TornWrite    Action = "torn-write"
	FlipBit      Action = "flip-bit"
	TruncateFile Action = "truncate-file"
	DiskFull     Action = "disk-full"
	IOError      Action = "io-error"
	SlowSync     Action = "slow-sync"

	CrashProducer  Action = "crash-producer"
	CrashConsumer  Action = "crash-consumer"
	SlowConsumer   Action = "slow-consumer"
	AddConsumer    Action = "add-consumer"
	RemoveConsumer Action = "remove-consumer"

	// KillInstance, StopInstance and PauseInstance strike a user's own application.
	KillInstance  Action = "kill-instance"
	StopInstance  Action = "stop-instance"
	PauseInstance Action = "pause-instance"
)

// Layer is the part of a system that an action works on.
type Layer string

// The layers.
const (
	ProcessLayer  Layer = "process"
	NetworkLayer  Layer = "network"
	ProtocolLayer Layer = "protocol"
	DiskLayer     Layer = "disk"
	ClientLayer   Layer = "client"
	// ApplicationLayer is the instances of a user's own program.
	ApplicationLayer Layer = "application"
)

// OfWorkload reports whether the layer's faults are done to a Workload, and not to nodes.
func (l Layer) OfWorkload() bool { return l == ClientLayer || l == ApplicationLayer }

// keys is a set of a Fault's optional fields.
type keys uint8

const (
	peerKey keys = 1 << iota
	oneWayKey
	delayKey
	jitterKey
	bandwidthKey
	requestKey
	countKey
)

type traits struct {
	action       Action
	layer        Layer
	cause        history.Cause
	takes, needs keys
}

var actions = []traits{
	{Kill, ProcessLayer, history.NodeStop, 0, 0},
	{Stop, ProcessLayer, history.NodeStop, 0, 0},
	{Pause, ProcessLayer, history.Pause, 0, 0},
	{Restart, ProcessLayer, history.NodeStop, 0, 0},
	{RollingRestart, ProcessLayer, history.NodeStop, 0, 0},
	{Wipe, ProcessLayer, history.DiskLoss, 0, 0},

	{Isolate, NetworkLayer, history.NetworkFault, 0, 0},
	{Split, NetworkLayer, history.NetworkFault, 0, 0},
	{Cut, NetworkLayer, history.NetworkFault, peerKey | oneWayKey, peerKey},
	{CutClients, NetworkLayer, history.NetworkFault, 0, 0},
	{Delay, NetworkLayer, history.NetworkFault, peerKey | oneWayKey | delayKey | jitterKey, delayKey},
	{Throttle, NetworkLayer, history.NetworkFault, peerKey | oneWayKey | bandwidthKey, bandwidthKey},
	{Reset, NetworkLayer, history.NetworkFault, peerKey, 0},

	{DropReply, ProtocolLayer, history.NetworkFault, requestKey | countKey, 0},
	{HoldRequest, ProtocolLayer, history.NetworkFault, requestKey | countKey, 0},
	{RepeatRequest, ProtocolLayer, history.Resend, requestKey | countKey, 0},

	{PowerCut, DiskLayer, history.PowerCut, 0, 0},
	{TornWrite, DiskLayer, history.PowerCut, 0, 0},
	{FlipBit, DiskLayer, history.DiskLoss, 0, 0},
	{TruncateFile, DiskLayer, history.DiskLoss, 0, 0},
	{DiskFull, DiskLayer, history.DiskFault, countKey, 0},
	{IOError, DiskLayer, history.DiskFault, countKey, 0},
	{SlowSync, DiskLayer, history.Pause, delayKey, delayKey},

	{CrashProducer, ClientLayer, history.ProducerCrash, countKey, 0},
	{CrashConsumer, ClientLayer, history.ConsumerCrash, countKey, 0},
	{SlowConsumer, ClientLayer, history.OtherFault, countKey | delayKey, delayKey},
	{AddConsumer, ClientLayer, history.Rebalance, countKey, 0},
	{RemoveConsumer, ClientLayer, history.Rebalance, countKey, 0},

	{KillInstance, ApplicationLayer, history.ConsumerCrash, countKey, 0},
	{StopInstance, ApplicationLayer, history.Rebalance, countKey, 0},
	{PauseInstance, ApplicationLayer, history.Rebalance, countKey, 0},
}

// Actions lists every action.
func Actions() []Action {
	all := make([]Action, len(actions))
	for i, t := range actions {
		all[i] = t.action
	}
	return all
}

// traits is zero for an unknown action.
func (a Action) traits() traits {
	if i := slices.IndexFunc(actions, func(t traits) bool { return t.action == a }); i >= 0 {
		return actions[i]
	} else if a == MoveController {
		return traits{cause: history.Pause}
	}
	return traits{}
}

// Layer is empty for a step or an unknown action.
func (a Action) Layer() Layer { return a.traits().layer }

// disables reports whether the action keeps its nodes out of service until it is healed.
func (a Action) disables() bool {
	return a.Layer() == ProcessLayer && a != RollingRestart || a == Isolate || a == Split || a.damages()
}

// Cause is the class of fault that a history records for the action.
func (a Action) Cause() history.Cause { return a.traits().cause }
