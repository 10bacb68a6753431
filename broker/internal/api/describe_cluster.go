package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

const (
	brokerEndpoints     = 1
	controllerEndpoints = 2
)

func (s *session) describeCluster(req *kmsg.DescribeClusterRequest) *kmsg.DescribeClusterResponse {
	resp := kmsg.NewPtrDescribeClusterResponse()
	if req.EndpointType != brokerEndpoints {
		err := refusal.New(kerr.UnsupportedEndpointType, "there is no endpoint type %d", req.EndpointType)
		if req.EndpointType == controllerEndpoints {
			err = refusal.New(kerr.MismatchedEndpointType, "this is a broker's endpoint, and controllers have none of their own")
		}
		resp.ErrorCode, resp.ErrorMessage = refusal.Code(err), refusal.Message(err)
		return resp
	}
	resp.ClusterID = s.Quorum.ClusterID()
	var brokers []controller.Broker
	s.Quorum.View(func(state *controller.State) { brokers = s.brokers(state) })
	resp.ControllerID = s.controllerAmong(brokers)
	for _, b := range brokers {
		if !b.Fenced || req.IncludeFencedBrokers {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: b.ID, Host: b.Host, Port: b.Port, IsFenced: b.Fenced})
		}
	}
	return resp
}
