// Package drivers opens the driver for a system's URL.
package drivers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/http"
	"github.com/brokerlab/brokerlab/client/drivers/internal/kafka"
	"github.com/brokerlab/brokerlab/client/drivers/internal/nats"
	"github.com/brokerlab/brokerlab/client/drivers/internal/rabbitmq"
	"github.com/brokerlab/brokerlab/client/drivers/internal/redis"
	"github.com/brokerlab/brokerlab/internal/target"
)

// Open connects to the system at url, such as kafka://one:9092,two:9092 or amqps://user:password@host.
func Open(ctx context.Context, url string) (client.Driver, error) {
	return OpenWith(ctx, url, client.Access{})
}

// OpenWith is Open with certificates or a login, which wins over one in the URL.
// No error repeats a password.
func OpenWith(ctx context.Context, url string, access client.Access) (client.Driver, error) {
	if !strings.Contains(url, "://") {
		return nil, errors.New("the target is not a URL such as kafka://localhost:9092")
	}
	url, inURL, err := target.CutLogin(url)
	if err != nil {
		return nil, err
	}
	inURL = inURL.With(url, access.User, access.Password)
	access.User, access.Password = inURL.User, inURL.Password
	url, secure := target.CutTLS(url)
	if secure {
		access.TLS = cmp.Or(access.TLS, new(tls.Config))
	}
	switch scheme, rest, _ := strings.Cut(url, "://"); scheme {
	case "amqp":
		cluster, err := rabbitmq.ParseURL(rest, access.TLS != nil)
		if err != nil {
			return nil, err
		}
		cluster.Access = access
		return rabbitmq.Open(ctx, cluster)
	case "http":
		if rest != "" {
			return nil, fmt.Errorf("%w: an address in an http:// URL; its consumers listen on loopback themselves", errors.ErrUnsupported)
		}
		return http.Open(), nil
	case "kafka":
		return kafka.Open(ctx, strings.Split(strings.TrimSuffix(rest, "/"), ","), access)
	case "nats":
		return nats.Open(ctx, rest, access)
	case "redis", "redis+sentinel", "redis+cluster":
		return redis.Open(ctx, url, access)
	default:
		return nil, fmt.Errorf("%w: no driver for %s:// targets", errors.ErrUnsupported, scheme)
	}
}
