package api

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// saslAuthenticate gives a connection one try.
func (s *session) saslAuthenticate(req wire.Request, out *wire.Response) (server.Deferred, error) {
	asked, err := decode[*kmsg.SASLAuthenticateRequest](req)
	if err != nil {
		return nil, err
	}
	resp := &kmsg.SASLAuthenticateResponse{Version: req.Version}
	switch {
	case s.LoggedIn():
		resp.ErrorCode, resp.ErrorMessage = kerr.IllegalSaslState.Code, new("this connection needs no login")
	case s.login.exchange == nil:
		resp.ErrorCode, err = kerr.IllegalSaslState.Code, errors.New("a login began without a SASL handshake")
	default:
		var done bool
		if resp.SASLAuthBytes, done, err = s.login.exchange.Step(asked.SASLAuthBytes); err != nil {
			resp.ErrorCode, resp.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
			err = fmt.Errorf("a login failed: %w", err)
		}
		s.login.done.Store(done)
	}
	out.Message(req, resp)
	return nil, err
}
