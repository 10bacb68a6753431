package api

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/fetchsession"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

func TestIdleFetchSessionEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := &Service{Backend: Backend{Running: t.Context(), Settings: &settings.Node{FetchSessionSlots: 1}}}
		sessions, request := new(fetchSessions), &wire.FetchRequest{Partitions: make([]wire.FetchPartition, 1)}
		for _, idle := range []time.Duration{fetchsession.IdleTimeout - time.Second, fetchsession.IdleTimeout + sessionSweepInterval} {
			s, err := sessions.begin(node, request, 12)
			if s == nil {
				t.Fatalf("no session at epoch %d: %v", request.SessionEpoch, err)
			}
			sessions.release(s)
			request.SessionID, request.SessionEpoch = s.ID, request.SessionEpoch+1
			time.Sleep(idle) // on the bubble's clock
		}
		if _, err := sessions.begin(node, request, 12); !errors.Is(err, kerr.FetchSessionIDNotFound) {
			t.Errorf("got %v", err)
		}
	})
}
