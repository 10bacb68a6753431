package api

import "github.com/twmb/franz-go/pkg/kmsg"

// listPartitionReassignments lists none, since replicas stay where they were placed.
func (*session) listPartitionReassignments(*kmsg.ListPartitionReassignmentsRequest) *kmsg.ListPartitionReassignmentsResponse {
	return kmsg.NewPtrListPartitionReassignmentsResponse()
}
