package api

import "github.com/twmb/franz-go/pkg/kmsg"

func dataRoutes() []route {
	return []route{
		// librdkafka compresses only for a broker that lists version 0, so like
		// Kafka we list it and serve from version 3.
		{kmsg.Produce, 0, 13, (*session).produce},
		{kmsg.Fetch, 4, 18, new(fetchSessions).fetch},
		{kmsg.ListOffsets, 1, 7, message((*session).listOffsets)},
		{kmsg.Metadata, 0, 13, message((*session).metadata)},
		{kmsg.ApiVersions, 0, 4, message((*session).apiVersions)},
		{kmsg.OffsetForLeaderEpoch, 2, 4, message((*session).offsetForLeaderEpoch)},
	}
}
