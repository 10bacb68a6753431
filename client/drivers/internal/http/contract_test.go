package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
)

var patterns = []client.Pattern{client.PatternQueue, client.PatternPubSub}

func system(pattern client.Pattern) drivertest.System {
	return drivertest.System{
		Open:    func(context.Context) (client.Driver, error) { return Open(), nil },
		Pattern: pattern, OtherPatterns: patterns, Direct: true, Keys: true, Headers: true, AutoAck: true, Redeliveries: true,
		Durabilities: []client.Durability{client.DurabilityNone},
	}
}

func TestContract(t *testing.T) {
	for _, pattern := range patterns {
		t.Run(string(pattern), func(t *testing.T) { drivertest.Run(t, system(pattern)) })
	}
}

func BenchmarkAgainstBareLoop(b *testing.B) {
	drivertest.AgainstBareLoop(b, system(client.PatternQueue), bareLoop)
}

// bareLoop has as many calls under way as the driver, to a handler that reads the message and answers.
func bareLoop(_ context.Context, load drivertest.Load) (drivertest.Loop, error) {
	var sent, received atomic.Int64
	all := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadFull(r.Body, make([]byte, r.ContentLength)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusNoContent)
		if received.Add(1) == int64(load.Messages) {
			close(all)
		}
	}))
	caller := &http.Client{Transport: newTransport(defaultCalls), Timeout: load.Spec.Queue.AckWait}
	post := func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, bytes.NewReader(load.Value))
		if err != nil {
			return err
		}
		response, err := caller.Do(request)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusNoContent {
			err = fmt.Errorf("status %d", response.StatusCode)
		}
		return errors.Join(err, response.Body.Close())
	}
	return drivertest.Loop{
		Produce: func(ctx context.Context) error {
			var callers sync.WaitGroup
			errs := make([]error, defaultCalls)
			for i := range errs {
				callers.Go(func() {
					for errs[i] == nil && sent.Add(1) <= int64(load.Messages) {
						errs[i] = post(ctx)
					}
				})
			}
			callers.Wait()
			return errors.Join(errs...)
		},
		Consume: func(ctx context.Context) error {
			select {
			case <-all:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		Close: func() { caller.CloseIdleConnections(); server.Close() },
	}, nil
}
