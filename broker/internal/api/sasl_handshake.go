package api

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/sasl"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// saslHandshake ends the connection after any refusal of a client that has yet to log in.
func (s *session) saslHandshake(req wire.Request, out *wire.Response) (server.Deferred, error) {
	asked, err := decode[*kmsg.SASLHandshakeRequest](req)
	if err != nil {
		return nil, err
	}
	resp := &kmsg.SASLHandshakeResponse{Version: req.Version}
	switch {
	case s.LoggedIn():
		resp.ErrorCode = kerr.IllegalSaslState.Code
	case s.login.exchange != nil:
		resp.ErrorCode, err = kerr.IllegalSaslState.Code, errors.New("a second SASL handshake")
	case req.Version == 0:
		resp.ErrorCode, err = kerr.UnsupportedVersion.Code, unsupportedVersion(req)
	default:
		resp.SupportedMechanisms = sasl.Mechanisms
		if s.login.exchange = s.Users.Begin(asked.Mechanism); s.login.exchange == nil {
			resp.ErrorCode, err = kerr.UnsupportedSaslMechanism.Code, fmt.Errorf("the SASL mechanism %.40q is not offered", asked.Mechanism)
		}
	}
	out.Message(req, resp)
	return nil, err
}
