package quorum

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	firstSurveyPause   = 5 * time.Millisecond
	slowestSurveyPause = 200 * time.Millisecond
	exchangeTimeout    = 2 * time.Second
	complaintInterval  = 5 * time.Second
	maxReportBytes     = 1 << 20
)

// scout exchanges reports with the peers.
type scout struct {
	network *peer.Network
	logger  *slog.Logger
	stop    func()
	news    chan struct{} // a peer has changed, so the next survey need not wait

	mu       sync.Mutex
	own      report
	askers   map[int32]report // each peer's latest question
	told     map[member]bool  // who has been told, during this survey, that this node has no cluster
	obstacle string
	alive    func(node int32)
	admit    func(report)
}

func startScout(network *peer.Network, logger *slog.Logger, self identity) *scout {
	s := &scout{
		network: network, logger: logger, news: make(chan struct{}, 1),
		own: report{identity: self, Nodes: nodesOf(network)}, obstacle: "the peers to answer",
		askers: map[int32]report{}, told: map[member]bool{},
	}
	s.stop = sync.OnceFunc(network.Serve(peer.Join, s.answer))
	return s
}

// attach says who is told of the nodes that ask. Neither function may wait.
func (s *scout) attach(alive func(node int32), admit func(report)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alive, s.admit = alive, admit
}

func (s *scout) setMembers(m members) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own.Members = m
}

func (s *scout) waitingFor() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.obstacle
}

// findCluster forms a cluster or waits to be admitted to one, and has adopt make that durable.
func (s *scout) findCluster(ctx context.Context, adopt func(*cluster) error) error {
	return s.surveyUntil(ctx, func(round survey) (bool, error) {
		var found *cluster
		if inviter, ok := round.invitation(); ok {
			found = inviter.Cluster
		} else if founders, ok := round.founders(); ok {
			found = &cluster{newClusterID(), founders}
		} else {
			return false, nil
		}
		// Nobody is answered meanwhile. A founder that has been wiped since it
		// answered may be forming another cluster, on this node's word that it has none.
		s.mu.Lock()
		defer s.mu.Unlock()
		for asker := range s.told {
			if slices.ContainsFunc(round.answers, func(a report) bool { return a.Node == asker.Node && a.RaftID != asker.RaftID }) {
				return false, nil
			}
		}
		if err := adopt(found); err != nil {
			return false, err
		}
		s.own.Cluster = found
		return true, nil
	})
}

// watch keeps reporting to the peers, and looking for an objection, until settled.
func (s *scout) watch(ctx context.Context, settled func() bool) error {
	// The first survey is always finished: it has the peers dial this node.
	return s.surveyUntil(ctx, func(round survey) (bool, error) { return round.complete && settled(), nil })
}

// surveyUntil asks the peers again and again, and calls conclude after each
// answer and each survey, until it is done or there is an objection.
func (s *scout) surveyUntil(ctx context.Context, conclude func(survey) (done bool, err error)) error {
	complained := time.Now()
	for pause := firstSurveyPause; ; pause = min(2*pause, slowestSurveyPause) {
		round, done, err := s.survey(ctx, conclude)
		if done || err != nil {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.mu.Lock()
		s.obstacle = round.obstacle()
		s.mu.Unlock()
		if time.Since(complained) >= complaintInterval {
			complained = time.Now()
			s.logger.Warn("the quorum is waiting", "for", round.obstacle())
		}
		select {
		case <-time.After(pause):
		case <-s.news:
			pause = firstSurveyPause
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *scout) survey(ctx context.Context, conclude func(survey) (bool, error)) (round survey, done bool, err error) {
	s.mu.Lock()
	own := s.own
	clear(s.told)
	s.mu.Unlock()
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	others := s.network.Others()
	answers := make(chan *report, len(others))
	for _, node := range others {
		asking.Go(func() { answers <- s.ask(ctx, node, own) })
	}
	round.own = own
	for left := len(others); ; left-- {
		round.complete = left == 0
		if err := round.objection(); err != nil {
			return round, false, err
		}
		if done, err = conclude(round); done || err != nil || round.complete {
			return round, done, err
		}
		if answer := <-answers; answer != nil {
			round.answers = append(round.answers, *answer)
		}
	}
}

// ask returns nil if the node gives no answer.
func (s *scout) ask(ctx context.Context, node int32, own report) *report {
	conn, err := s.network.Dial(ctx, node, peer.Join)
	if err != nil {
		return nil
	}
	defer peer.CloseWith(ctx, conn)()
	if writeReport(conn, own) != nil {
		return nil
	}
	return readReport(conn, node)
}

func (s *scout) answer(_ context.Context, from int32, conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(exchangeTimeout))
	if asker := readReport(conn, from); asker != nil {
		_ = writeReport(conn, s.hear(*asker)) // it will ask again
	}
}

// hear takes note of a peer's question, and returns the answer.
func (s *scout) hear(asker report) report {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.own.Nodes, asker.Node) {
		return s.own
	}
	former := s.askers[asker.Node]
	s.askers[asker.Node] = asker
	if s.own.Cluster == nil {
		s.told[asker.member] = true
	}
	if former.RaftID != asker.RaftID || former.clusterID() != asker.clusterID() {
		select {
		case s.news <- struct{}{}:
		default:
		}
	}
	ours := asker.clusterID() == s.own.clusterID()
	if s.alive != nil && ours {
		s.alive(asker.Node)
	}
	if s.admit != nil && (ours || asker.Cluster == nil) && slices.Equal(asker.Nodes, s.own.Nodes) {
		s.admit(asker)
	}
	return s.own
}

func writeReport(conn net.Conn, r report) error {
	data, err := json.Marshal(r)
	if err == nil {
		_, err = conn.Write(peer.AppendFrame(nil, data))
	}
	return err
}

// readReport returns nil unless a report of the given node arrives.
func readReport(conn net.Conn, node int32) *report {
	var r report
	data, err := peer.ReadFrame(conn, nil, maxReportBytes)
	if err != nil || json.Unmarshal(data, &r) != nil || r.Node != node || r.RaftID == 0 {
		return nil
	}
	return &r
}
