package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

type fault string

const (
	kill          fault = "kill"
	killAll       fault = "kill all"
	cutPower      fault = "cut power"
	cutAllPower   fault = "cut all power"
	crashMidWrite fault = "cut power within a disk operation"
	stop          fault = "stop cleanly"
	closeNode     fault = "close without a hand-over"
	damage        fault = "stop cleanly and damage the log"
	wipe          fault = "empty the disk"
	isolate       fault = "isolate"
	split         fault = "isolate with another"
	cutFromLeader fault = "cut from the leader"
	cutFromQuorum fault = "cut from the controller"
	starve        fault = "starve"
	starveAll     fault = "starve all"
	cutOneWay     fault = "cut one way"
	slowDown      fault = "delay"
	failLogs      fault = "fail the logs' disk"
	failAnything  fault = "fail any disk operation"
	moveLeader    fault = "move the leader"
	deleteRecords fault = "delete records"
	churnTopic    fault = "create or delete a topic"
	changeMinISR  fault = "change min.insync.replicas"
	// awaitLeader only holds up the steps behind it.
	awaitLeader fault = "await a leader"
)

var allFaults = []fault{
	kill, kill, killAll, cutPower, cutPower, cutAllPower, crashMidWrite, crashMidWrite, stop, closeNode, damage, wipe, isolate, isolate, split,
	cutFromLeader, cutFromQuorum, starve, starveAll, cutOneWay, slowDown, failLogs, failAnything, moveLeader, deleteRecords, churnTopic, changeMinISR,
}

// nemesis carries out a plan's steps.
type nemesis struct {
	*cluster
	plan    plan
	ledgers []*ledger
	random  *rand.Rand
	last    int32
	undoing sync.WaitGroup
	// losing is held from asking whether a node may lose data until it has.
	losing sync.Mutex
}

// run returns once every fault is undone.
func (n *nemesis) run() {
	for _, from := range n.ids {
		n.delay(from, n.plan.latency)
	}
	for _, s := range n.plan.steps {
		n.pause(s.after, s.onChange)
		n.last = n.resolve(s)
		if undo := n.inject(s, n.last); undo != nil {
			n.undoing.Go(func() {
				time.Sleep(s.lasts)
				undo()
			})
		}
	}
	n.undoing.Wait()
}

func (n *nemesis) pause(d time.Duration, onChange bool) {
	var changed chan struct{}
	if onChange {
		n.mu.Lock()
		changed = n.changed
		n.mu.Unlock()
	}
	select {
	case <-changed:
	case <-time.After(d):
	}
}

func (n *nemesis) resolve(s step) int32 {
	p := n.partition(s.partition)
	var fitting []int32
	for _, id := range n.ids {
		inSync := slices.Contains(p.InSync, id)
		_, node := n.lifeOf(id)
		controls := false
		if node != nil {
			leader, known := node.Controller()
			controls = known && leader == id
		}
		if map[role]bool{
			theLeader: id == p.Leader, aFollower: inSync && id != p.Leader, aStraggler: !inSync && slices.Contains(p.Replicas, id),
			theController: controls, theSame: id == n.last,
		}[s.target] {
			fitting = append(fitting, id)
		}
	}
	if len(fitting) == 0 {
		fitting = n.ids
	}
	return pick(n.random, fitting...)
}

func (n *nemesis) inject(s step, id int32) (undo func()) {
	other, leader, lucky := pick(n.random, n.others(id)...), n.partition(s.partition).Leader, n.random.IntN(2) == 0
	restart := func() { n.start(id) }
	switch s.fault {
	case kill:
		n.kill(id)
		return restart
	case killAll:
		n.kill(n.ids...)
		return func() { n.start(n.ids...) }
	case cutPower:
		n.cutPowerOrKill(id, lucky)
		return restart
	case cutAllPower:
		for _, each := range append([]int32{id}, n.others(id)...) {
			n.cutPowerOrKill(each, lucky)
		}
		return func() { n.start(n.ids...) }
	case crashMidWrite:
		return n.crashMidWrite(id, lucky)
	case wipe:
		n.wipeOrKill(id)
		return restart
	case stop, damage:
		n.undoing.Go(func() {
			_ = n.stop(id) // a hand-over may fail among other faults
			if s.fault == damage {
				n.damageIfAllowed(id, s.partition)
			}
			time.Sleep(s.lasts)
			restart()
		})
	case closeNode:
		n.closeNode(id)
		return restart
	case starve:
		return n.starve(id)
	case starveAll:
		return n.starve(n.ids...)
	case cutFromQuorum:
		return n.cut(between(id, n.resolve(step{target: theController}))...)
	case isolate:
		return n.cut(n.around(id)...)
	case split:
		return n.cut(n.around(id, other)...)
	case cutFromLeader:
		if leader != id && leader != controller.NoLeader {
			other = leader
		}
		return n.cut(between(id, other)...)
	case cutOneWay:
		return n.cut(pick(n.random, between(id, other)...))
	case slowDown:
		d := pick(n.random, 20*ms, 100*ms, 400*ms)
		n.notef("delay what %d sends by %v", id, d)
		n.delay(id, d)
		return func() { n.delay(id, n.plan.latency) }
	case failLogs, failAnything:
		return n.breakDisk(id, s.fault == failLogs)
	case moveLeader:
		n.moveLeader(s.partition, leader)
	case deleteRecords:
		n.deleteRecords(s.partition, leader)
	case churnTopic:
		n.churnTopic(id)
	case changeMinISR:
		return n.changeMinISR(id, s.partition)
	case awaitLeader:
		for deadline := time.Now().Add(s.lasts); !n.led(s.partition) && time.Now().Before(deadline); {
			n.pause(time.Until(deadline), true)
		}
	}
	return nil
}

// led is false while the metadata names a leader that has since died.
func (n *nemesis) led(partition int32) bool {
	_, node := n.lifeOf(n.partition(partition).Leader)
	return node != nil
}

func (n *nemesis) delay(from int32, d time.Duration) {
	for _, to := range n.others(from) {
		n.network.SetDelay(hostName(from), hostName(to), d)
	}
}

func (n *nemesis) cutPowerOrKill(id int32, lucky bool) {
	n.losing.Lock()
	defer n.losing.Unlock()
	if n.plan.reckless || n.settings.TopicDefaults.FlushMessages == 1 || n.mayLoseData(id) {
		n.cutPower(id, lucky)
	} else {
		n.kill(id)
	}
}

func (n *nemesis) damageIfAllowed(id, partition int32) {
	n.losing.Lock()
	defer n.losing.Unlock()
	if n.plan.reckless || n.mayLoseData(id) {
		n.damage(id, partition)
	}
}

// wipeOrKill never leaves two nodes without their metadata, after which the quorum is promised nothing.
func (n *nemesis) wipeOrKill(id int32) {
	n.losing.Lock()
	defer n.losing.Unlock()
	n.mu.Lock()
	wiped := n.wiped
	n.mu.Unlock()
	if (wiped == 0 || wiped == id) && (n.plan.reckless || n.mayLoseData(id)) {
		n.wipe(id)
	} else {
		n.kill(id)
	}
}

// crashMidWrite reaches the moments between a write and its sync, which take no simulated time.
func (n *nemesis) crashMidWrite(id int32, lucky bool) (undo func()) {
	l, _ := n.lifeOf(id)
	if l == nil {
		return nil
	}
	var left atomic.Int64
	left.Store(1 + n.random.Int64N(12))
	crash := sync.OnceFunc(func() {
		if now, _ := n.lifeOf(id); now == l {
			n.cutPowerOrKill(id, lucky)
		}
	})
	l.disk.Intercept(func(op vfs.Op, _ string) error {
		if op != vfs.OpRead && left.Add(-1) <= 0 {
			crash()
		}
		return nil
	})
	return func() {
		crash()
		n.start(id)
	}
}

// breakDisk fails one operation or all from then on. Only a restart brings a failed log back.
func (n *nemesis) breakDisk(id int32, logsOnly bool) (undo func()) {
	var left atomic.Int64
	left.Store(1 + n.random.Int64N(8))
	once, cleanly := n.random.IntN(2) == 0, n.random.IntN(2) == 0
	n.notef("break the disk of %d (logs only: %t, once: %t)", id, logsOnly, once)
	l := n.failDisk(id, func(op vfs.Op, name string) bool {
		if logsOnly && (!strings.HasPrefix(name, "logs") || op != vfs.OpWrite && op != vfs.OpSync && op != vfs.OpSyncDir) {
			return false
		}
		count := left.Add(-1)
		return count == 0 || count < 0 && !once
	})
	return func() {
		if now, _ := n.lifeOf(id); now == l && cleanly {
			_ = n.stop(id)
		} else if now == l {
			n.kill(id)
		}
		n.start(id)
	}
}

func (n *nemesis) moveLeader(partition, leader int32) {
	p := n.partition(partition)
	to := pick(n.random, p.Replicas...)
	if l, node := n.lifeOf(leader); node != nil {
		n.undoing.Go(func() {
			ctx, cancel := context.WithTimeout(l.ctx, 3*time.Second)
			defer cancel()
			n.notef("move partition %d from %d to %d: %v", partition, leader, to, node.MoveLeader(ctx, p.name, p.id.Index, to))
		})
	}
}

func (n *nemesis) deleteRecords(partition, leader int32) {
	if leader == controller.NoLeader || int(partition) >= len(n.ledgers) {
		return
	}
	below := n.ledgers[partition].allowDeletion(pick[int64](n.random, 0, 0, 1, 2, 20))
	n.undoing.Go(func() {
		node := n.client(leader)
		defer node.close()
		n.notef("delete below %d of partition %d at %d: %v", below, partition, leader, node.deleteRecords(partition, below))
	})
}

// changeMinISR may fail among other faults, and so may its undoing: any value has to recover.
func (n *nemesis) changeMinISR(id, partition int32) (undo func()) {
	p, value := n.partition(partition), pick(n.random, 1, 2, 3, 3)
	set := func(value int) {
		node := n.client(id)
		defer node.close()
		n.notef("set min.insync.replicas of %s to %d at %d: %v", p.name, value, id, node.setConfig(p.name, "min.insync.replicas", fmt.Sprint(value)))
	}
	n.undoing.Go(func() { set(value) })
	return func() { set(p.quorum) }
}

// churnTopic uses one name over and over. Such a topic only has to recover.
func (n *nemesis) churnTopic(id int32) {
	const name = "churn"
	n.undoing.Go(func() {
		node := n.client(id)
		defer node.close()
		deleted := node.deleteTopic(name)
		created := node.createTopic(kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(len(n.ids)), ReplicationFactor: 2})
		n.notef("delete and create a topic at %d: %v, %v", id, deleted, created)
		for partition := range int32(len(n.ids)) {
			_, _ = node.produce(name, partition, 1, batchOf("churn")) // taken by those that it leads
		}
	})
}
