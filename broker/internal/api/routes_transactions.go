package api

import "github.com/twmb/franz-go/pkg/kmsg"

func transactionRoutes() []route {
	return []route{
		{kmsg.FindCoordinator, 0, 4, message((*session).findCoordinator)},
		{kmsg.InitProducerID, 0, 5, message((*session).initProducerID)},
		// The later versions are for Kafka's brokers to call each other.
		{kmsg.AddPartitionsToTxn, 0, 3, message((*session).addPartitionsToTxn)},
		{kmsg.AddOffsetsToTxn, 0, 4, message((*session).addOffsetsToTxn)},
		{kmsg.EndTxn, 0, 5, message((*session).endTxn)},
		{kmsg.DescribeProducers, 0, 0, message((*session).describeProducers)},
		{kmsg.DescribeTransactions, 0, 0, message((*session).describeTransactions)},
		{kmsg.ListTransactions, 0, 1, message((*session).listTransactions)},
	}
}
