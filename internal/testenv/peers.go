package testenv

import (
	"os"
	"testing"
)

// NeedRabbitMQ ends a test that cannot launch RabbitMQ.
func NeedRabbitMQ(tb testing.TB) { tb.Helper(); need(tb, "RABBITMQ_HOME", "RabbitMQ") }

// NeedRedis ends a test that cannot launch Redis.
func NeedRedis(tb testing.TB) { tb.Helper(); need(tb, "REDIS_HOME", "Redis") }

// NeedNATS ends a test that cannot launch NATS.
func NeedNATS(tb testing.TB) { tb.Helper(); need(tb, "NATS_HOME", "NATS") }

// Chromium returns the browser's program, or ends a test that has none.
func Chromium(tb testing.TB) string {
	tb.Helper()
	need(tb, "CHROMIUM", "Chromium")
	return os.Getenv("CHROMIUM")
}

func need(tb testing.TB, home, system string) {
	tb.Helper()
	if os.Getenv(home) == "" {
		Missing(tb, system)
	}
}
