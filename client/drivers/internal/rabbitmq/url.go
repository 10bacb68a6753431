package rabbitmq

import (
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

// ParseURL reads what follows amqp:// in HOST:PORT,HOST:PORT/VHOST.
func ParseURL(rest string, secure bool) (c Cluster, err error) {
	defaultPort := "5672"
	if secure {
		defaultPort = "5671"
	}
	hosts, virtualHost, _ := strings.Cut(rest, "/")
	if c.VirtualHost, err = url.PathUnescape(virtualHost); err != nil {
		return c, errors.New("the URL has a % that starts no escape; write it as %25")
	}
	if strings.ContainsAny(rest, "?#") {
		return c, unsupported.Errorf("an amqp:// URL takes no options")
	}
	for address := range strings.SplitSeq(hosts, ",") {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address += ":" + defaultPort
		}
		if host, _, err := net.SplitHostPort(address); err != nil || host == "" {
			return c, errors.New("the URL has an address that is no host; write amqp://HOST:PORT,HOST:PORT")
		}
		c.Addresses = append(c.Addresses, address)
	}
	return c, nil
}
