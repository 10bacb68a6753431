package api

import "github.com/twmb/franz-go/pkg/kmsg"

func transactionRoutes() []route {
	return []route{
		{kmsg.InitProducerID, 0, 5, message((*session).initProducerID)},
	}
}
