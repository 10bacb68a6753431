package controller

// producerIDBlock is how many ids one record reserves.
const producerIDBlock = 1000

// IDBlock is the producer ids from Next up to, but not including, End.
type IDBlock struct{ Next, End int64 }

// DecideProducerIDs reserves ids that no broker has had or will have.
func (s *State) DecideProducerIDs() ([]Record, IDBlock) {
	block := IDBlock{s.nextProducerID, s.nextProducerID + producerIDBlock}
	return []Record{{ProducerIDsBelow: block.End}}, block
}
