package txn

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

// attempt is one transaction as its producer sees it.
type attempt struct {
	written, committed, aborted int // records
	commitAsked                 bool
	commitAcked, abortAcked     bool
}

type openWrite struct {
	to       Partition
	producer int64
	attempt  *attempt
}

// world is producers that share one transactional id, and the partitions that they write to.
type world struct {
	*rig
	raise    bool
	open     []openWrite
	attempts []*attempt
	// sent has requests that the network may deliver again at any time.
	sent []func()
	// meddle runs before each request and each marker.
	meddle func()
}

// writeMarker writes one marker, or completes a transaction that has them all.
func (w *world) writeMarker() {
	d := &w.marking[0]
	if len(d.Partitions) == 0 {
		w.marked()
		return
	}
	w.open = slices.DeleteFunc(w.open, func(write openWrite) bool {
		ends := write.to == d.Partitions[0] && write.producer == d.Producer.ID
		if ends && d.Commit {
			write.attempt.committed++
		} else if ends {
			write.attempt.aborted++
		}
		return ends
	})
	if d.Partitions = d.Partitions[1:]; w.next != survives {
		w.next = survives
		w.failOver()
	}
}

// insist repeats a request as a client does, while the markers get written.
func (w *world) insist(request func() *Grant) Grant {
	for {
		w.meddle()
		asked := w.machine
		grant := request()
		for errors.Is(grant.Err, errUnanswered) && w.machine == asked {
			if w.meddle(); len(w.marking) > 0 {
				w.writeMarker()
			}
		}
		if w.machine == asked && !errors.Is(grant.Err, kerr.ConcurrentTransactions) {
			return *grant
		}
	}
}

// transact returns who the producer is afterwards, and false if it has to start anew.
func (w *world) transact(p Producer, commit bool, partitions ...Partition) (Producer, bool) {
	current := &attempt{}
	w.attempts = append(w.attempts, current)
	for _, to := range partitions {
		write := func() {
			if w.enroll(p, false, to).Err == nil {
				current.written++
				w.open = append(w.open, openWrite{to, p.ID, current})
			}
		}
		w.sent = append(w.sent, func() { w.add(p, to); write() })
		if w.insist(func() *Grant { return w.add(p, to) }).Err != nil {
			return p, false
		}
		write()
	}
	current.commitAsked = commit
	end := func() *Grant { return w.end(p, commit, w.raise) }
	w.sent = append(w.sent, func() { end() })
	grant := w.insist(end)
	if grant.Err != nil {
		return p, false
	}
	current.commitAcked, current.abortAcked = commit, !commit
	return grant.Producer, true
}

// check lets everything end, and returns how many transactions committed.
func (w *world) check() (commits int) {
	w.t.Helper()
	w.next = survives
	for range 2 { // a held request may begin one more
		for w.pass(timeout); len(w.marking) > 0; {
			w.writeMarker()
		}
	}
	if len(w.open) > 0 {
		w.t.Fatalf("%d writes are left hanging", len(w.open))
	}
	for i, tried := range w.attempts {
		if tried.committed > 0 && (tried.aborted > 0 || !tried.commitAsked || tried.abortAcked) || tried.commitAcked && tried.aborted > 0 {
			w.t.Fatalf("transaction %d: %+v", i, *tried)
		}
		commits += min(tried.committed, 1)
	}
	return commits
}

func TestACrashAtAnyStepOfACommitLeavesAllOfIt(t *testing.T) {
	for _, raise := range []bool{first, second} {
		for _, death := range []fate{diesUnwritten, diesWritten} {
			for at, struck := 0, true; struck; at++ {
				w, steps := &world{rig: newRig(t), raise: raise}, 0
				struck = false
				w.meddle = func() {
					if steps++; steps-1 == at {
						w.next, struck = death, true
					}
				}
				p := w.insist(func() *Grant { return w.init(Nobody) }).Producer
				for _, outcome := range []bool{commit, abort, commit} {
					var ok bool
					if p, ok = w.transact(p, outcome, a, b, c); !ok {
						t.Fatalf("second protocol %v, death %d at step %d: the producer was refused", raise, death, at)
					}
				}
				w.want(w.check(), 2)
			}
		}
	}
}

func TestRandomFaultsTearNoTransactionAndLeaveNoneHanging(t *testing.T) {
	var commits, failures int
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := &world{rig: newRig(t), raise: seed%2 == 0}
			w.startAt([]int16{0, lastEpoch - 5}[random.IntN(2)])
			w.meddle = func() {
				switch roll := random.IntN(100); {
				case roll < 10:
					w.next = diesUnwritten + fate(roll%2)
				case roll < 12:
					w.pass(timeout)
				case roll < 17:
					w.pass(maxHold)
				case roll < 19:
					w.init(Nobody)
				case roll < 45 && len(w.marking) > 0:
					w.writeMarker()
				// Only the second protocol is proof against delayed requests.
				case roll < 65 && w.raise && len(w.sent) > 0:
					w.sent[max(0, len(w.sent)-1-random.IntN(6))]()
				}
			}
			p, ok := Nobody, false
			for range 30 {
				if !ok {
					grant := w.insist(func() *Grant { return w.init(p) })
					p, ok = grant.Producer, grant.Err == nil
					continue
				}
				if p, ok = w.transact(p, random.IntN(3) > 0, []Partition{a, b, c}[random.IntN(3):]...); !ok {
					failures++
				}
			}
			commits += w.check()
		})
	}
	if commits < 500 || failures < 100 {
		t.Errorf("only %d transactions committed and %d failed", commits, failures)
	}
}
