// Package drivers opens the driver for a system's URL.
package drivers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/kafka"
)

// Open connects to the system at url, such as kafka://one:9092,two:9092.
func Open(ctx context.Context, url string) (client.Driver, error) {
	// The errors leave the rest of the URL out, since it may hold a password.
	scheme, hosts, found := strings.Cut(url, "://")
	switch {
	case !found:
		return nil, errors.New("the target is not a URL such as kafka://localhost:9092")
	case scheme != "kafka":
		return nil, fmt.Errorf("%w: no driver for %s:// targets", errors.ErrUnsupported, scheme)
	case strings.Contains(hosts, "@"):
		return nil, fmt.Errorf("%w: credentials in a kafka:// URL", errors.ErrUnsupported)
	}
	return kafka.Open(ctx, strings.Split(strings.TrimSuffix(hosts, "/"), ","))
}
