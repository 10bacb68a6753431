package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const agreement, accuracy = 0.15, 0.1

func searches(ctx context.Context, w workspace, n int, limit int64) error {
	dir, err := resultsFolder("capacities")
	if err != nil {
		return err
	}
	var rates []float64
	for i := range n {
		s, err := w.study(ctx, filepath.Join(dir, fmt.Sprintf("search-%d", i+1)), "capacity")
		if err != nil {
			return err
		}
		printSearch(fmt.Sprintf("search %d", i+1), s)
		rates = append(rates, s.Capacity.Rate)
	}
	var missed []error
	if n > 1 {
		apart := slices.Max(rates)/slices.Min(rates) - 1
		missed = append(missed, report(apart <= agreement, "the highest is %.1f%% above the lowest, and the target is %.0f%%", 100*apart, 100*agreement))
	}
	if limit > 0 {
		s, err := searchBehind(ctx, w, limit, filepath.Join(dir, "limited"))
		if err != nil {
			return err
		}
		printSearch("behind "+units.FormatBytes(limit)+"/s", s)
		share := s.Capacity.BytesPerS / float64(limit)
		missed = append(missed, report(math.Abs(share-1) <= accuracy, "the payloads are %.1f%% of the limit, and the target is within %.0f%%", 100*share, 100*accuracy))
	}
	return errors.Join(missed...)
}

func printSearch(name string, s *result.Study) {
	c := s.Capacity
	fmt.Printf("%s: %s msg/s (%s/s), %s; limit: %s; %d runs in %.0f s\n",
		name, units.FormatCount(int64(c.Rate)), units.FormatBytes(int64(c.BytesPerS)), s.Verdict, c.Limit, len(c.Trials), s.ElapsedS)
}

// searchBehind serves a broker that takes in no more than the limit, over all its clients.
func searchBehind(ctx context.Context, w workspace, limit int64, out string) (s *result.Study, err error) {
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer func() { _ = front.Close() }()
	b, err := broker.Start(ctx, broker.Config{Listen: "127.0.0.1:0", Advertise: front.Addr().String(), DataDir: filepath.Join(w.dir, "data")})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	go (&throttle{bytesPerSecond: limit}).serve(front, b.Addr())
	return w.study(ctx, out, "capacity", "--target", "kafka://"+front.Addr().String(), "--no-ceiling")
}
