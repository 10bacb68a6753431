package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/brokerlab/brokerlab/client"
)

// loginOptions offers PLAIN, which shows the password to the network, only under TLS or when it is named.
func loginOptions(access client.Access) (options []kgo.Opt) {
	if access.TLS != nil {
		options = append(options, kgo.DialTLSConfig(access.TLS))
	}
	if access.User == "" {
		return options
	}
	salted := scram.Auth{User: access.User, Pass: access.Password}
	var offered []sasl.Mechanism
	for _, m := range []sasl.Mechanism{salted.AsSha512Mechanism(), salted.AsSha256Mechanism(), plain.Auth{User: access.User, Pass: access.Password}.AsMechanism()} {
		name := client.Mechanism(m.Name())
		if name == access.Mechanism || access.Mechanism == "" && (name != client.Plain || access.TLS != nil) {
			offered = append(offered, m)
		}
	}
	return append(options, kgo.SASL(offered...))
}

// explainRefusal names the cause of a first request's failure, where the library's words do not.
func explainRefusal(err error, access client.Access) error {
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %v", connectTimeout)
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("%w: wrong password for %s, or no such user with this mechanism", client.ErrLogin, access.User)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return errors.New("it does not offer that mechanism; choose another with --mechanism, which must name PLAIN for that to be used without TLS")
	case errors.Is(err, kerr.IllegalSaslState):
		return errors.New("that listener takes no login; leave out the user")
	case hungUp && access.TLS == nil:
		return errors.New("it hung up at the first request, as a broker does that wants TLS (kafka+tls://) or a login (--user)")
	case hungUp && access.User == "":
		return fmt.Errorf("%w: it hung up on a client without one", client.ErrLogin)
	}
	return err
}
