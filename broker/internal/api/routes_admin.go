package api

import "github.com/twmb/franz-go/pkg/kmsg"

func adminRoutes() []route {
	return []route{
		{kmsg.CreateTopics, 2, 7, message((*session).createTopics)},
		{kmsg.DeleteTopics, 1, 6, message((*session).deleteTopics)},
		{kmsg.DeleteRecords, 0, 2, message((*session).deleteRecords)},
		{kmsg.DescribeConfigs, 1, 4, message((*session).describeConfigs)},
		{kmsg.AlterConfigs, 0, 2, message((*session).alterConfigs)},
		{kmsg.IncrementalAlterConfigs, 0, 1, message((*session).incrementalAlterConfigs)},
		{kmsg.CreatePartitions, 0, 3, message((*session).createPartitions)},
		{kmsg.DescribeCluster, 0, 2, message((*session).describeCluster)},
		{kmsg.DescribeLogDirs, 1, 4, message((*session).describeLogDirs)},
		{kmsg.ElectLeaders, 0, 2, message((*session).electLeaders)},
		{kmsg.ListPartitionReassignments, 0, 0, message((*session).listPartitionReassignments)},
	}
}
