// Package drivers opens the driver for a system's URL.
package drivers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/http"
	"github.com/brokerlab/brokerlab/client/drivers/internal/kafka"
	"github.com/brokerlab/brokerlab/client/drivers/internal/nats"
	"github.com/brokerlab/brokerlab/client/drivers/internal/rabbitmq"
	"github.com/brokerlab/brokerlab/client/drivers/internal/redis"
)

// Open connects to the system at url, such as kafka://one:9092,two:9092.
func Open(ctx context.Context, url string) (client.Driver, error) {
	// The errors leave the rest of the URL out, since it may hold a password.
	scheme, rest, found := strings.Cut(url, "://")
	if !found {
		return nil, errors.New("the target is not a URL such as kafka://localhost:9092")
	}
	switch scheme {
	case "amqp":
		cluster, err := rabbitmq.ParseURL(rest)
		if err != nil {
			return nil, err
		}
		return rabbitmq.Open(ctx, cluster)
	case "http":
		if rest != "" {
			return nil, fmt.Errorf("%w: an address in an http:// URL; its consumers listen on loopback themselves", errors.ErrUnsupported)
		}
		return http.Open(), nil
	case "kafka":
		if strings.Contains(rest, "@") {
			return nil, fmt.Errorf("%w: credentials in a kafka:// URL", errors.ErrUnsupported)
		}
		return kafka.Open(ctx, strings.Split(strings.TrimSuffix(rest, "/"), ","))
	case "nats":
		return nats.Open(ctx, rest)
	case "redis", "redis+sentinel", "redis+cluster":
		return redis.Open(ctx, url)
	default:
		return nil, fmt.Errorf("%w: no driver for %s:// targets", errors.ErrUnsupported, scheme)
	}
}
