// Package secure owns dialling with or without TLS, for drivers that hold their own sockets.
package secure

import (
	"context"
	"crypto/tls"
	"net"
)

// Dial uses TLS if there is a config. Closing the connection never waits for its peer.
func Dial(ctx context.Context, config *tls.Config, address string) (net.Conn, error) {
	if config == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return abrupt{conn.(*tls.Conn)}, nil
}

// abrupt leaves out the closing alert, which a silent peer would hold up for seconds.
type abrupt struct{ *tls.Conn }

func (a abrupt) Close() error { return a.NetConn().Close() }
