package api

import "github.com/twmb/franz-go/pkg/kmsg"

func adminRoutes() []route {
	return []route{
		{kmsg.CreateTopics, 2, 7, message((*session).createTopics)},
		{kmsg.DeleteTopics, 1, 6, message((*session).deleteTopics)},
		{kmsg.DeleteRecords, 0, 2, message((*session).deleteRecords)},
		{kmsg.DescribeConfigs, 1, 4, message((*session).describeConfigs)},
	}
}
