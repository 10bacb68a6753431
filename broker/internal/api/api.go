// Package api owns the meaning of each Kafka request: one file a request, which
// translates between the protocol and the controller or a partition, and the
// tables that route requests and are what ApiVersions advertises.
package api

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/sasl"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	// maxControlBytes bounds requests that carry no records. Decoding multiplies
	// their size, and none has a reason to be larger.
	maxControlBytes = 8 << 20
	// largeControlBytes is the size from which a node decodes them one at a time.
	largeControlBytes = 256 << 10
	// hugeControlBytes may decode to hundreds of megabytes. Unless those are collected
	// before the next turn, the collector's pacing lets several such requests pile up.
	hugeControlBytes = 2 << 20
)

type handler func(*session, wire.Request, *wire.Response) (server.Deferred, error)

type route struct {
	key                    kmsg.Key
	minVersion, maxVersion int16
	serve                  handler
}

func routes() []route {
	return slices.Concat(dataRoutes(), adminRoutes(), groupRoutes(), transactionRoutes(), loginRoutes())
}

// message makes a handler of a function from a decoded request to its response.
func message[Req kmsg.Request, Resp kmsg.Response](answer func(*session, Req) Resp) handler {
	return func(s *session, req wire.Request, out *wire.Response) (server.Deferred, error) {
		defer s.takeTurn(req)()
		decoded, err := decode[Req](req)
		if err != nil {
			return nil, err
		}
		resp := answer(s, decoded)
		resp.SetVersion(req.Version)
		out.Message(req, resp)
		return nil, nil
	}
}

// deferred is message for an answer that may take long. Its context ends when the client hangs up.
func deferred[Req kmsg.Request, Resp kmsg.Response](answer func(*session, context.Context, Req) Resp) handler {
	return func(s *session, req wire.Request, _ *wire.Response) (server.Deferred, error) {
		defer s.takeTurn(req)()
		req.Body, req.ClientID = slices.Clone(req.Body), nil
		decoded, err := decode[Req](req)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, out *wire.Response) {
			resp := answer(s, ctx, decoded)
			resp.SetVersion(req.Version)
			out.Message(req, resp)
		}, nil
	}
}

// takeTurn has a large request wait for any other, whose own waits are all bounded.
func (s *Service) takeTurn(req wire.Request) (release func()) {
	if len(req.Body) < largeControlBytes {
		return func() {}
	}
	s.largeTurn <- struct{}{}
	huge := len(req.Body) >= hugeControlBytes
	return func() {
		if huge {
			runtime.GC()
		}
		<-s.largeTurn
	}
}

// decode returns a request whose byte fields are part of the body.
func decode[Req kmsg.Request](req wire.Request) (Req, error) {
	decoded := kmsg.RequestForKey(req.Key).(Req)
	decoded.SetVersion(req.Version)
	if err := decoded.ReadFrom(req.Body); err != nil {
		return decoded, fmt.Errorf("%w: %s version %d: %w", wire.ErrMalformed, kmsg.NameForKey(req.Key), req.Version, err)
	}
	return decoded, nil
}

// Backend is the node that requests are served from.
type Backend struct {
	// Running ends when the node begins to close, and with it every wait for the quorum.
	Running      context.Context
	NodeID       int32
	Settings     *settings.Node
	Quorum       *quorum.Quorum
	Partitions   *partition.Set
	Groups       *coordinator.Runtime[*group.Machine]
	Transactions *txn.Service
	Wall         func() time.Time
	// Users is nil if clients need not log in.
	Users *sasl.Users
	// Advertised returns the address to give a client that reached the node at local.
	Advertised func(local net.Addr) controller.Endpoint
}

// Service holds what the connections of a node share.
type Service struct {
	Backend
	routes      []route
	byKey       map[int16]routed
	producerIDs *producerIDs
	largeTurn   chan struct{}
}

type routed struct {
	route
	traits server.Traits
}

// NewService returns the service for a node.
func NewService(backend Backend) *Service {
	s := &Service{Backend: backend, routes: routes(), byKey: map[int16]routed{}, producerIDs: newProducerIDs(), largeTurn: make(chan struct{}, 1)}
	for _, r := range s.routes {
		traits := server.Traits{FirstFlexibleVersion: firstFlexibleVersion(r), MaxRequestBytes: int(backend.Settings.MaxRequestBytes)}
		if r.key == kmsg.Produce {
			traits.Overlaps = true
		} else {
			traits.MaxRequestBytes = min(traits.MaxRequestBytes, maxControlBytes)
		}
		s.byKey[r.key.Int16()] = routed{r, traits}
	}
	return s
}

func firstFlexibleVersion(r route) int16 {
	probe := r.key.Request()
	for probe.SetVersion(0); !probe.IsFlexible() && probe.GetVersion() <= r.maxVersion; {
		probe.SetVersion(probe.GetVersion() + 1)
	}
	return probe.GetVersion()
}

// session is one connection. It keeps the memory that Produce and Fetch reuse.
type session struct {
	*Service
	self      controller.Endpoint
	producing production
	polling   poll
	login     login
}

// NewSession returns the session for a client that reached the node at local.
func (s *Service) NewSession(local net.Addr) server.Session {
	opened := &session{Service: s, self: s.Advertised(local)}
	opened.login.done.Store(s.Users == nil)
	return opened
}

func (s *session) Traits(key int16) (server.Traits, error) {
	r, ok := s.byKey[key]
	if !ok {
		return server.Traits{}, fmt.Errorf("API key %d (%s) is not supported", key, kmsg.NameForKey(key))
	}
	if !s.LoggedIn() {
		return traitsBeforeLogin(r)
	}
	return r.traits, nil
}

func (s *session) Serve(req wire.Request, out *wire.Response) (server.Deferred, error) {
	switch r := s.byKey[req.Key]; {
	case req.Version >= r.minVersion && req.Version <= r.maxVersion:
		return r.serve(s, req, out)
	case r.key == kmsg.ApiVersions:
		out.Message(req, refuseAPIVersions(r.route))
		return nil, nil
	default:
		return nil, unsupportedVersion(req)
	}
}

func unsupportedVersion(req wire.Request) error {
	return fmt.Errorf("version %d of %s is not supported", req.Version, kmsg.NameForKey(req.Key))
}
