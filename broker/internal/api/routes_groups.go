package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func groupRoutes() []route {
	return []route{
		{kmsg.OffsetCommit, 2, 9, message((*session).offsetCommit)},
		{kmsg.OffsetFetch, 1, 9, message((*session).offsetFetch)},
		{kmsg.JoinGroup, 0, 9, (*session).joinGroup},
		{kmsg.Heartbeat, 0, 4, message((*session).heartbeat)},
		{kmsg.LeaveGroup, 0, 5, message((*session).leaveGroup)},
		{kmsg.SyncGroup, 0, 5, deferred((*session).syncGroup)},
		{kmsg.DescribeGroups, 0, 6, message((*session).describeGroups)},
		{kmsg.ListGroups, 0, 5, message((*session).listGroups)},
		{kmsg.DeleteGroups, 0, 2, message((*session).deleteGroups)},
		{kmsg.OffsetDelete, 0, 0, message((*session).offsetDelete)},
		{kmsg.TxnOffsetCommit, 0, 5, message((*session).txnOffsetCommit)},
	}
}
