package rabbitmq

import (
	"errors"
	"net"
	"net/url"
	"strings"
)

const defaultPort = "5672"

// ParseURL reads what follows amqp:// in HOST:PORT,HOST:PORT/VHOST, with or without
// USER:PASSWORD@ before it. Its errors repeat none of that.
func ParseURL(rest string) (c Cluster, err error) {
	var login string
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		login, rest = rest[:at], rest[at+1:]
	}
	hosts, virtualHost, _ := strings.Cut(rest, "/")
	c.User, c.Password, _ = strings.Cut(login, ":")
	c.VirtualHost = virtualHost
	for _, part := range []*string{&c.User, &c.Password, &c.VirtualHost} {
		if *part, err = url.PathUnescape(*part); err != nil {
			return c, errors.New("the URL has a % that starts no escape; write it as %25")
		}
	}
	if strings.ContainsAny(rest, "?#") {
		return c, unsupported("an amqp:// URL takes no options")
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
