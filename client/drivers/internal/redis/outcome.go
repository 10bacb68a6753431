package redis

import (
	"errors"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// passing are the refusals of a server that is starting, failing over or short of replicas.
var passing = []string{"LOADING", "READONLY", "MASTERDOWN", "NOREPLICAS", "MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "BUSY", "UNBLOCKED"}

// codeOf returns the first word of an error that the server sent, or nothing.
func codeOf(err error) string {
	var reply goredis.Error
	if !errors.As(err, &reply) {
		return ""
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	return code
}

func isReply(err error) bool { return codeOf(err) != "" }

// isPassing reports whether the request was not applied, and may succeed later.
func isPassing(err error) bool {
	if code := codeOf(err); code != "" {
		return slices.Contains(passing, code)
	}
	return errors.Is(err, errNotSent)
}

// outcomeOf judges one attempt at a write. A plain command that is answered with
// an error did nothing, but a script may have got halfway.
func outcomeOf(err error, script bool) history.Outcome {
	switch {
	case err == nil:
		return history.OK
	case isPassing(err), isReply(err) && !script:
		return history.Rejected
	default:
		return history.Unknown
	}
}

// orNothing drops the error by which the library reports an empty reply.
func orNothing(err error) error {
	if errors.Is(err, goredis.Nil) {
		return nil
	}
	return err
}
