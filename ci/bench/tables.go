package main

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/ci/bench/internal/speed"
)

const (
	performancePage = "docs/performance.md"
	// leastRounds is what a figure in the manual rests on.
	leastRounds = 5
)

// tables rewrites the page only after a whole run.
func tables(ctx context.Context, w workspace, o speed.Options) error {
	o.Binary, o.Dir = w.binary, w.dir
	text, missed, err := speed.Run(ctx, o)
	if err != nil {
		return err
	}
	if fmt.Println(text); o.Only == nil && o.Rounds >= leastRounds {
		if err := speed.Rewrite(performancePage, text); err != nil {
			return err
		}
	}
	return report(missed == 0, "%d rows miss their targets", missed)
}
