package protocol

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// leftOut holds the requests that the sweep never sends, by reason.
var leftOut = map[string][]kmsg.Key{
	"it has a case of its own": {
		kmsg.ApiVersions, kmsg.Metadata, kmsg.Produce, kmsg.Fetch, kmsg.ListOffsets, kmsg.InitProducerID, kmsg.OffsetForLeaderEpoch,
	},
	"it changes who belongs to the cluster": {
		kmsg.UnregisterBroker, kmsg.UnregisterController, kmsg.AddRaftVoter, kmsg.RemoveRaftVoter, kmsg.UpdateRaftVoter,
	},
	"it changes what the whole cluster supports":      {kmsg.UpdateFeatures},
	"a broker may take an empty list to mean all":     {kmsg.ElectLeaders, kmsg.DeleteACLs},
	"it makes a credential":                           {kmsg.CreateDelegationToken},
	"it would count as a failed attempt to log in":    {kmsg.SASLHandshake, kmsg.SASLAuthenticate},
	"it registers the client with a metrics pipeline": {kmsg.GetTelemetrySubscriptions, kmsg.PushTelemetry},
	"nodes send it to each other, and trust it": {
		kmsg.LeaderAndISR, kmsg.StopReplica, kmsg.UpdateMetadata, kmsg.ControlledShutdown, kmsg.WriteTxnMarkers,
		kmsg.Vote, kmsg.BeginQuorumEpoch, kmsg.EndQuorumEpoch, kmsg.FetchSnapshot, kmsg.AlterPartition, kmsg.Envelope,
		kmsg.BrokerRegistration, kmsg.BrokerHeartbeat, kmsg.ControllerRegistration, kmsg.AllocateProducerIDs, kmsg.AssignReplicasToDirs,
		kmsg.InitializeShareGroupState, kmsg.ReadShareGroupState, kmsg.WriteShareGroupState, kmsg.DeleteShareGroupState,
		kmsg.ReadShareGroupStateSummary,
	},
}

func TestEveryRequestIsSweptOrLeftOutForAReason(t *testing.T) {
	reasons := map[kmsg.Key]string{}
	for reason, keys := range leftOut {
		for _, key := range keys {
			reasons[key] = reason
		}
	}
	requests := harmlessRequests("unused")
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		_, swept := requests[key]
		switch reason := reasons[key]; {
		case swept && reason != "":
			t.Errorf("%s is swept, although %s", key.Name(), reason)
		case !swept && reason == "" && key.Request() != nil:
			t.Errorf("%s is neither swept nor left out for a reason", key.Name())
		}
	}
}
