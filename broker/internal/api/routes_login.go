package api

import (
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/sasl"
	"github.com/brokerlab/brokerlab/broker/internal/server"
)

// maxBytesBeforeLogin fits a connection's own buffer, so a stranger can take no shared memory.
const maxBytesBeforeLogin = 16 << 10

func loginRoutes() []route {
	return []route{
		// librdkafka logs in only to a broker that lists version 0, so we list it and serve version 1.
		{kmsg.SASLHandshake, 0, 1, (*session).saslHandshake},
		{kmsg.SASLAuthenticate, 0, 2, (*session).saslAuthenticate},
	}
}

// login is how far a connection has come in proving who it is.
type login struct {
	exchange sasl.Exchange // from the handshake on
	done     atomic.Bool
}

func (s *session) LoggedIn() bool { return s.login.done.Load() }

func traitsBeforeLogin(r routed) (server.Traits, error) {
	if r.key != kmsg.ApiVersions && r.key != kmsg.SASLHandshake && r.key != kmsg.SASLAuthenticate {
		return server.Traits{}, fmt.Errorf("%s came before a login; this broker needs SASL", r.key.Name())
	}
	r.traits.MaxRequestBytes = maxBytesBeforeLogin
	return r.traits, nil
}
