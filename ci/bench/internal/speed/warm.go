package speed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
)

const (
	// JVMs are warm when their compilers together take less than this share of one core under the load.
	warmShare = 0.1
	// longestWarming ends the attempt, and the page then says how far it got.
	longestWarming = 6 * time.Minute
	clockTick      = 10 * time.Millisecond
)

// compilerTime is the CPU that the just-in-time compilers of this program's children have taken.
func compilerTime() (total time.Duration) {
	// What cannot be read is a thread that has ended.
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			threads, _ := filepath.Glob("/proc/" + child + "/task/*/stat")
			for _, thread := range threads {
				stat, _ := os.ReadFile(thread)
				if _, rest, isCompiler := strings.Cut(string(stat), " CompilerThre) "); isCompiler {
					// After the name come 11 fields, and then the user and the system time.
					for _, field := range strings.Fields(rest)[11:13] {
						ticks, _ := strconv.Atoi(field)
						total += time.Duration(ticks) * clockTick
					}
				}
			}
		}
	}
	return total
}

// warm repeats the trials that run on a JVM until its compilers are all but done.
// After each it lets them work off their queue, which under load they could not.
func (b *bench) warm(ctx context.Context, trials []trial) error {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.contender != kafka && t.contender != perfTest || t.name == start })
	began := time.Now()
	for len(trials) > 0 {
		roundBegan, before := time.Now(), compilerTime()
		for _, t := range trials {
			if _, err := b.try(ctx, t, "warming"); err != nil {
				return err
			}
			const pause = 250 * time.Millisecond
			for was := compilerTime(); retry.Pause(ctx, pause) && compilerTime()-was > pause/2; {
				was = compilerTime()
			}
		}
		share := (compilerTime() - before).Seconds() / time.Since(roundBegan).Seconds()
		fmt.Fprintf(os.Stderr, "the compilers took %.0f%% of a core\n", 100*share)
		if share < warmShare || time.Since(began) > longestWarming {
			b.warmings = append(b.warmings, fmt.Sprintf("%.0f s (%.0f%%)", time.Since(began).Seconds(), 100*share))
			break
		}
	}
	return nil
}
