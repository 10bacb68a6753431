package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

const (
	preferredElection = 0
	uncleanElection   = 1
)

func (s *session) electLeaders(req *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	var wanted []controller.Election
	if req.Topics != nil {
		wanted = []controller.Election{}
	}
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			wanted = append(wanted, controller.Election{Topic: topic.Topic, Partition: index})
		}
	}
	wanted = firstOfEach(wanted, func(e controller.Election) controller.Election { return e })

	var held []controller.Election
	err := refusal.New(kerr.InvalidRequest, "there is no election type %d", req.ElectionType)
	if req.ElectionType == preferredElection || req.ElectionType == uncleanElection {
		err = s.commit(req.TimeoutMillis, func(state *controller.State) (records []controller.Record) {
			records, held = state.DecideElectLeaders(wanted, req.ElectionType == uncleanElection)
			return records
		})
	}
	resp := kmsg.NewPtrElectLeadersResponse()
	if err != nil {
		// Version 0 has no error code for the whole request.
		resp.ErrorCode, held = refusal.Code(err), wanted
		for i := range held {
			held[i].Err = err
		}
	}
	for _, e := range held {
		if len(resp.Topics) == 0 || resp.Topics[len(resp.Topics)-1].Topic != e.Topic {
			resp.Topics = append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: e.Topic})
		}
		topic := &resp.Topics[len(resp.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.ElectLeadersResponseTopicPartition{
			Partition: e.Partition, ErrorCode: refusal.Code(e.Err), ErrorMessage: refusal.Message(e.Err),
		})
	}
	return resp
}
