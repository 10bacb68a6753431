package testbed

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// listens is ready once the address takes a connection.
func listens(address string) probe {
	return func(ctx context.Context, dial dialer) error {
		conn, err := dial(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// answersHTTP is ready once a GET of the path succeeds.
func answersHTTP(address, path string) probe {
	return func(ctx context.Context, dial dialer) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
		if err != nil {
			return err
		}
		// A bare transport takes no proxy and follows no redirect, so the probe stays on loopback.
		reply, err := (&http.Transport{DisableKeepAlives: true, DialContext: dial}).RoundTrip(request)
		if err != nil {
			return err
		}
		_ = reply.Body.Close()
		if reply.StatusCode/100 != 2 {
			return fmt.Errorf("GET %s gives status %d", path, reply.StatusCode)
		}
		return nil
	}
}

func both(first, second probe) probe {
	return func(ctx context.Context, dial dialer) error {
		if err := first(ctx, dial); err != nil {
			return err
		}
		return second(ctx, dial)
	}
}

// seesBrokers is ready once the broker at address lists itself, and at least
// that many brokers in all. Kafka listens well before it is in the cluster.
func seesBrokers(address string, brokers int) probe {
	return func(ctx context.Context, dial dialer) error {
		// A bare dial fails faster than a client, which retries.
		if err := listens(address)(ctx, dial); err != nil {
			return err
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.Dialer(dial), kgo.DisableClientMetrics())
		if err != nil {
			return err
		}
		defer client.Close()
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{}
		reply, err := request.RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		_, port, _ := net.SplitHostPort(address)
		if !slices.ContainsFunc(reply.Brokers, func(b kmsg.MetadataResponseBroker) bool { return fmt.Sprint(b.Port) == port }) {
			return fmt.Errorf("it advertises no broker on port %s", port)
		}
		if len(reply.Brokers) < brokers {
			return fmt.Errorf("it lists %d of %d brokers", len(reply.Brokers), brokers)
		}
		return nil
	}
}
