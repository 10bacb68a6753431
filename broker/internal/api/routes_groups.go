package api

import "github.com/twmb/franz-go/pkg/kmsg"

func groupRoutes() []route {
	return []route{
		{kmsg.FindCoordinator, 0, 4, message((*session).findCoordinator)},
	}
}
