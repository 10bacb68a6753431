package partition

import (
	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// Guard is taken before a coordinator is asked whether a transaction is open, and
// goes with the write. If the transaction's marker came in between, the write is
// refused: nothing would ever end the transaction that it began. The zero Guard
// checks nothing.
type Guard struct {
	role *role
	end  int64
}

// Guard returns the guard for a producer's transactional batch, of which it reads
// the header. If the transaction is open here already, no coordinator need be asked.
func (p *Partition) Guard(header batch.Batch) (g Guard, open bool) {
	return p.guard(header.ProducerID(), header.ProducerEpoch(), header.BaseSequence())
}

// GuardProducer is Guard for a batch that a coordinator has yet to build.
func (p *Partition) GuardProducer(id int64, epoch int16) (g Guard, open bool) {
	return p.guard(id, epoch, batch.NoSequence)
}

func (p *Partition) guard(id int64, epoch int16, sequence int32) (g Guard, open bool) {
	g.role = p.role.Load()
	g.end, open = p.log.Expect(id, epoch, sequence, p.set.nowMillis())
	return g, open
}

// appendMarkerLocked ends a producer's transaction, and is safe to repeat. RaisesEpoch
// says that the marker has a higher epoch than the transaction's batches, by which
// a repeat that comes late is kept from ending the next transaction. It needs mu.
func (p *Partition) appendMarkerLocked(m batch.Marker, raisesEpoch bool, r *role) (Receipt, error) {
	now := p.set.nowMillis()
	return p.appendLocked(m.Batch(now), r, Terms{AllInSync: true, SecondProtocol: raisesEpoch, NowMillis: now})
}

// Producers describes the producers that a leader remembers.
func (p *Partition) Producers() ([]producer.Description, error) {
	if err := p.checkLeads(p.role.Load(), seglog.NoEpoch); err != nil {
		return nil, err
	}
	return p.log.Producers(), nil
}
