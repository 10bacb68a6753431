package txn

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// patience bounds the wait for a commit on behalf of a caller, who tries again after it.
const patience = peer.CallTimeout / 2

// Options are what a Service needs from its node.
type Options struct {
	Self       controller.Life
	Network    *peer.Network
	Quorum     *quorum.Quorum
	Partitions *partition.Set
	Settings   *settings.Transactions
	Wall       func() time.Time
	Logger     *slog.Logger
	// MarkOffsets appends a marker to a partition of __consumer_offsets, whose coordinator has to see it.
	MarkOffsets func(index, leaderEpoch int32, marker batch.Marker, raisesEpoch bool) (partition.Pending, error)
}

// Service is a node's part in transactions. It is safe for concurrent use.
type Service struct {
	// Machines are the coordinators on this node. They have to be shown the metadata.
	Machines *coordinator.Runtime[*Machine]

	options        Options
	caller         *peer.Caller
	stopResponding func()

	mu sync.Mutex
	// epochs has the latest epoch heard of for each coordinator. A marker may bring it before the metadata does.
	epochs map[controller.PartitionID]int32
}

// Start serves other nodes until Close.
func Start(options Options) *Service {
	s := &Service{
		options: options, caller: options.Network.NewCaller(peer.Transactions, options.Self.Epoch), epochs: map[controller.PartitionID]int32{},
	}
	limits := Limits{MaxTimeoutMillis: options.Settings.MaxTimeoutMillis, IDExpiryMillis: options.Settings.IDExpiryMillis}
	s.Machines = coordinator.Start(coordinator.Options[*Machine]{
		Topic: controller.TransactionsTopic, Partitions: options.Partitions, Wall: options.Wall, Logger: options.Logger,
		New: func(term *coordinator.Term[*Machine]) *Machine {
			return NewMachine(limits, term.Epoch(), func(decision Decision) {
				term.Go(func(ctx context.Context) {
					if s.writeMarkers(ctx, decision, term.Partition(), term.Epoch()) {
						term.Post(func(m *Machine, step *coordinator.Step) { m.Marked(step, decision.TransactionalID) })
					}
				})
			})
		},
	})
	s.stopResponding = options.Network.Respond(peer.Transactions, s.respond)
	return s
}

// Close leaves unfinished transactions to the next coordinator.
func (s *Service) Close() error {
	s.stopResponding()
	defer s.caller.Close()
	return s.Machines.Close()
}

// Init is the Machine's, at this node.
func (s *Service) Init(ctx context.Context, req Init) Grant {
	return s.grant(ctx, req.TransactionalID, func(m *Machine, step *coordinator.Step, reply func(Grant)) { m.Init(step, req, reply) })
}

// End is the Machine's, at this node.
func (s *Service) End(ctx context.Context, req End) Grant {
	return s.grant(ctx, req.TransactionalID, func(m *Machine, step *coordinator.Step, reply func(Grant)) { m.End(step, req, reply) })
}

func (s *Service) grant(ctx context.Context, id string, operation func(*Machine, *coordinator.Step, func(Grant))) Grant {
	grant, err := coordinator.Ask(ctx, s.Machines, id, operation)
	if err != nil {
		return Grant{Nobody, err}
	}
	return grant
}

// EnrollHere is the Machine's Enroll, at this node.
func (s *Service) EnrollHere(ctx context.Context, req Enrollment) []error {
	errs, err := coordinator.Ask(ctx, s.Machines, req.TransactionalID, func(m *Machine, step *coordinator.Step, reply func([]error)) {
		m.Enroll(step, req, reply)
	})
	if err != nil {
		return req.all(err)
	}
	return errs
}

// Enroll asks the coordinator, wherever it is, on behalf of a write. For each
// partition it returns nil, or the error for a Produce response.
func (s *Service) Enroll(ctx context.Context, req Enrollment) []error {
	errs := s.enrollAnywhere(ctx, req)
	for i, err := range errs {
		switch {
		case err == nil, errors.Is(err, kerr.InvalidTxnState), errors.Is(err, kerr.InvalidProducerIDMapping):
		case errors.Is(err, kerr.ProducerFenced):
			errs[i] = kerr.InvalidProducerEpoch
		default:
			// Every producer retries on this code, and knows that nothing was written.
			errs[i] = refusal.New(kerr.NotEnoughReplicas, "cannot check with the transaction's coordinator: %v", err)
		}
	}
	return errs
}

func (s *Service) enrollAnywhere(ctx context.Context, req Enrollment) []error {
	node := int32(controller.NoLeader)
	s.options.Quorum.View(func(state *controller.State) {
		if topic := state.TopicByName(controller.TransactionsTopic); topic != nil {
			index := coordinator.PartitionFor(req.TransactionalID, len(topic.Partitions))
			node = topic.Partitions[index].Leader
			req.latestEpoch = s.latestEpoch(controller.PartitionID{Topic: topic.ID, Index: index}, topic.Partitions[index].LeaderEpoch)
		}
	})
	switch node {
	case controller.NoLeader:
		return req.all(kerr.CoordinatorNotAvailable)
	case s.options.Self.ID:
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return s.EnrollHere(ctx, req)
	}
	return s.call(node, req.encode(), len(req.Partitions))(ctx)
}

// latestEpoch notes an epoch of a coordinator, and returns the latest so far.
func (s *Service) latestEpoch(of controller.PartitionID, heard int32) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epochs[of] = max(s.epochs[of], heard)
	return s.epochs[of]
}

// outcomes waits for what became of each partition of a request.
type outcomes func(context.Context) []error

func (s *Service) call(node int32, request []byte, partitions int) outcomes {
	call, err := s.caller.Send(node, request)
	return func(ctx context.Context) []error {
		var reply []byte
		if err == nil {
			reply, err = call.Await(ctx)
		}
		if err != nil {
			return slices.Repeat([]error{err}, partitions)
		}
		return decodeOutcomes(reply, partitions)
	}
}

func (s *Service) respond(request []byte) (func(context.Context) []byte, error) {
	var await outcomes
	switch enrollment, marking, err := decodeCall(request); {
	case err != nil:
		return nil, err
	case marking != nil:
		await = s.markHere(marking)
	default:
		await = func(ctx context.Context) []error { return s.EnrollHere(ctx, *enrollment) }
	}
	return func(ctx context.Context) []byte {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return encodeOutcomes(await(ctx))
	}, nil
}
