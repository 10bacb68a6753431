package kit

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// The kinds of coordinator.
const (
	GroupKey       int8 = 0
	TransactionKey int8 = 1
)

// FindCoordinator waits until a live broker is named for a group or a
// transactional id. That broker may still be loading: see UntilLoaded.
func FindCoordinator(c *check.C, kind int8, key string) (broker int32) {
	c.Eventually(func() {
		request := &kmsg.FindCoordinatorRequest{CoordinatorType: kind, CoordinatorKey: key, CoordinatorKeys: []string{key}}
		reply := check.Do(c.Any(), request, check.From(int16(kind)))
		code := reply.ErrorCode
		if broker = reply.NodeID; reply.Version >= 4 {
			found := check.One(c, "coordinators", reply.Coordinators)
			code, broker = found.ErrorCode, found.NodeID
		}
		c.OK(code)
		check.That(c, "the coordinator", broker, slices.Contains(c.Live(), broker), "a live broker")
	})
	return broker
}

// UntilLoaded repeats a request for as long as its error code says that a
// coordinator is not ready, as clients do. It returns the first other code.
func UntilLoaded(c *check.C, request func() (code int16)) (code int16) {
	notReady := []int16{kerr.CoordinatorLoadInProgress.Code, kerr.CoordinatorNotAvailable.Code, kerr.NotCoordinator.Code}
	c.Eventually(func() {
		if code = request(); slices.Contains(notReady, code) {
			c.OK(code)
		}
	})
	return code
}

// NewProducer returns the id and epoch of a new idempotent producer.
func NewProducer(c *check.C) (id int64, epoch int16) {
	c.OK(UntilLoaded(c, func() int16 {
		reply := check.Do(c.Any(), kmsg.NewPtrInitProducerIDRequest())
		id, epoch = reply.ProducerID, reply.ProducerEpoch
		return reply.ErrorCode
	}))
	return id, epoch
}
