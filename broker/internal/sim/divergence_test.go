package sim

import (
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

func TestDivergenceOverSeveralEpochsTakesSeveralRounds(t *testing.T) {
	scriptOn(t, 5, nil, func(_ *testing.T, c *cluster) {
		c.write(1, acksAll, "shared")
		c.kill(3)
		c.awaitLeader(1, 1, 2)
		// Nodes 1 and 2 lead in turns, and are never up together.
		_ = c.stop(2)
		c.awaitLeader(1, 1)
		c.write(1, 1, "1a", "1b", "1c")
		for turn, value := range []string{"2a", "1d", "2b"} {
			from, to := int32(1+turn%2), int32(2-turn%2)
			_ = c.stop(from)
			c.start(to)
			c.awaitLeader(to, to)
			c.write(to, 1, value)
		}
		c.start(1, 3)
		c.wantEverywhere("shared", "2a", "2b")
		c.wantTaken(truncation, 2)
	})
}

func TestATailThatDivergedBelowTheLeadersStartIsDroppedWhole(t *testing.T) {
	for name, tail := range map[string][]string{
		"ending below the start": {"x"},
		"ending at the start":    {"x", "y"},
		"ending past the start":  {"x", "y", "z"},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, nil, func(t *testing.T, c *cluster) {
				c.write(1, acksAll, "shared")
				heal := c.cut(c.around(1)...)
				c.write(1, 1, tail...)
				c.awaitLeader(2, 2, 3)
				// The new start lies inside this batch.
				if _, err := c.try(2, acksAll, batchOf("a", "b", "c")); err != nil {
					t.Fatal(err)
				}
				c.deleteBelow(2, 3)
				heal()
				c.wantEverywhere("c")
				c.wantOnDisk(1, "c")
			})
		})
	}
}

func TestAReplicaWithNothingButAStartOutranksAnOlderOne(t *testing.T) {
	scriptOn(t, 5, nil, func(t *testing.T, c *cluster) {
		c.write(1, acksAll, "old")
		c.kill(3)
		c.awaitLeader(1, 1, 2)
		c.write(1, acksAll, "a", "b")
		c.deleteBelow(1, 3)
		c.wipe(2)
		c.start(2)
		c.awaitServing(2)
		c.awaitLeader(1, 1, 2)
		c.kill(2)
		c.wipe(1)
		c.start(3)
		c.awaitLeader(controller.NoLeader)
		c.start(1, 2)
		c.wantEverywhere()
		if offset, err := c.try(c.partition(0).Leader, acksAll, batchOf("next")); offset != 3 || err != nil {
			t.Errorf("the next record got offset %d, %v", offset, err)
		}
	})
}

func TestAFollowerOfAnIdleLeaderLearnsTheStartAfterItHasTruncated(t *testing.T) {
	script(t, nil, func(_ *testing.T, c *cluster) {
		c.write(1, acksAll, "deleted", "kept")
		heal := c.cut(c.around(1)...)
		c.write(1, 1, "diverged")
		c.awaitLeader(2, 2, 3)
		c.deleteBelow(2, 1)
		heal()
		c.awaitWhole()
		c.wantOnDisk(1, "kept")
	})
}
