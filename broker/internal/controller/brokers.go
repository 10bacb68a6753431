package controller

// producerIDBlock is how many ids one record reserves.
const producerIDBlock = 1000

// DecideRegister admits a broker that has just started. The first one to
// register forms the cluster, under the id that it proposes.
func (s *State) DecideRegister(broker int32, proposedClusterID string) []Record {
	var records []Record
	if s.clusterID == "" {
		records = append(records, Record{ClusterFormed: proposedClusterID})
	}
	return append(records, Record{BrokerRegistered: &Registration{broker, s.brokerEpochs[broker] + 1}})
}

// IDBlock is the producer ids from Next up to, but not including, End.
type IDBlock struct{ Next, End int64 }

// DecideProducerIDs reserves ids that no broker has had or will have.
func (s *State) DecideProducerIDs() ([]Record, IDBlock) {
	block := IDBlock{s.nextProducerID, s.nextProducerID + producerIDBlock}
	return []Record{{ProducerIDsBelow: block.End}}, block
}
