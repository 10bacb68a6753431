package brokertest

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

const maxLogLines = 2000

// tail keeps the last lines of a log. A slog handler writes one line at a time.
type tail struct {
	mu      sync.Mutex
	lines   []string
	dropped int
}

func (t *tail) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines = append(t.lines, string(line)); len(t.lines) > maxLogLines {
		t.lines = t.lines[1:]
		t.dropped++
	}
	return len(line), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.Join(t.lines, "")
	if t.dropped > 0 {
		return fmt.Sprintf("(%d earlier lines left out)\n%s", t.dropped, text)
	}
	return text
}

// mortalHandler drops what a crashed node says while its goroutines wind down.
type mortalHandler struct {
	slog.Handler
	host *host
}

func (h mortalHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.host.crashed.Load() && h.Handler.Enabled(ctx, level)
}

func (h mortalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return mortalHandler{h.Handler.WithAttrs(attrs), h.host}
}

func (h mortalHandler) WithGroup(name string) slog.Handler {
	return mortalHandler{h.Handler.WithGroup(name), h.host}
}
