package broker

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/broker/internal/api"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const defaultListen = "127.0.0.1:9092"

// Config describes a broker. Every field may be left out.
type Config struct {
	// Listen is the HOST:PORT to serve on, 127.0.0.1:9092 by default.
	// Port 0 picks a free port, which [Broker.Addr] reports.
	Listen string
	// Advertise is the HOST:PORT that clients are told to use. By default each
	// is told the address at which it reached the broker.
	Advertise string
	// DataDir is the folder for the broker's data, created if need be. By
	// default it is a temporary folder that [Broker.Close] removes.
	DataDir string
	// Settings holds Kafka's broker settings by name, such as log.segment.bytes.
	// A topic config, such as flush.messages, sets the default for all topics.
	Settings map[string]string
	// Logger receives the broker's log. Nil discards it.
	Logger *slog.Logger
}

// Validate reports the first bad address, unknown setting or bad value. It does no I/O.
func (c Config) Validate() error {
	_, err := c.resolve()
	return err
}

type resolvedConfig struct {
	listen    string
	advertise api.Endpoint // zero if not given
	settings  *settings.Node
}

func (c Config) resolve() (r resolvedConfig, err error) {
	r.listen = cmp.Or(c.Listen, defaultListen)
	if _, err := parseEndpoint(r.listen); err != nil {
		return r, fmt.Errorf("listen address %q: %w", r.listen, err)
	}
	if c.Advertise != "" {
		if r.advertise, err = parseEndpoint(c.Advertise); err != nil {
			return r, fmt.Errorf("advertised address %q: %w", c.Advertise, err)
		}
		if r.advertise.Host == "" || net.ParseIP(r.advertise.Host).IsUnspecified() || r.advertise.Port == 0 {
			return r, fmt.Errorf("advertised address %q: want a host and a port that clients can connect to", c.Advertise)
		}
	}
	r.settings, err = settings.Parse(c.Settings)
	return r, err
}

func (r resolvedConfig) advertised(local net.Addr) api.Endpoint {
	if r.advertise.Host != "" {
		return r.advertise
	}
	reached, _ := parseEndpoint(local.String()) // a TCP address always parses
	return reached
}

func parseEndpoint(address string) (api.Endpoint, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, " /") {
		return api.Endpoint{}, fmt.Errorf("want HOST:PORT, such as %s", defaultListen)
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return api.Endpoint{}, fmt.Errorf("want a port from 0 to 65535, not %q", digits)
	}
	return api.Endpoint{Host: host, Port: int32(port)}, nil
}
