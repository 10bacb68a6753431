package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) createPartitions(req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	growths := make([]controller.Growth, len(req.Topics))
	for i, asked := range req.Topics {
		growths[i] = controller.Growth{Topic: asked.Topic, Total: int(asked.Count)}
		for _, placed := range asked.Assignment {
			growths[i].Assignment = append(growths[i].Assignment, placed.Replicas)
		}
	}
	errs := s.commitEach(len(growths), req.ValidateOnly, req.TimeoutMillis, func(state *controller.State) ([]controller.Record, []error) {
		return state.DecideCreatePartitions(growths, s.Settings)
	})
	resp := kmsg.NewPtrCreatePartitionsResponse()
	for i, err := range errs {
		resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{
			Topic: growths[i].Topic, ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err),
		})
	}
	resp.Topics = firstOfEach(resp.Topics, func(t kmsg.CreatePartitionsResponseTopic) string { return t.Topic })
	return resp
}
