package sim

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

// A node that is cut off goes on naming itself the coordinator, so a client may come back to it.
func TestAReplacedCoordinatorNeitherAcknowledgesACommitNorStopsAProducer(t *testing.T) {
	for _, test := range []struct {
		name, id string
		second   bool
	}{
		{"it would take the commit for a repeat of the last", "known", false},
		{"it would take the next epoch for a zombie's", "known", true},
		{"it has never heard of the id", "new", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				settings := txnSettings(3)
				settings["min.insync.replicas"] = "2"
				c := newTxnCluster(t, new(journal), 3, 3, settings)
				l, old := newTxnLedger(c.journal), c.only(controller.TransactionsTopic).Leader
				p := &txnProducer{cluster: c, ledger: l, id: "known", second: test.second, attempts: 20, self: txn.Nobody, informant: c.others(old)[0]}
				must := func(err error) {
					t.Helper()
					if err != nil {
						t.Fatal(err)
					}
				}
				commit := func() {
					tx := l.begin(p.id, false)
					must(p.fill(tx, []string{topic}, false))
					must(p.end(tx, true))
					settle()
				}
				must(p.init())
				commit()

				c.cut(c.around(old)...)
				c.await("other leaders", func() bool { return c.only(controller.TransactionsTopic).Leader != old && c.only(topic).Leader != old })
				if p.id != test.id {
					p.id, p.self = test.id, txn.Nobody
					must(p.init())
				}
				commit()
				must(p.fill(l.begin(p.id, false), []string{topic}, false))

				node := c.client(old)
				defer node.close()
				resp, err := call[*kmsg.EndTxnResponse](node, &kmsg.EndTxnRequest{
					Version: p.version(3, 5), TransactionalID: p.id, ProducerID: p.self.ID, ProducerEpoch: p.self.Epoch, Commit: true,
				})
				if err == nil {
					err = kerr.ErrorForCode(resp.ErrorCode)
				}
				if refused, isRefusal := errors.AsType[*kerr.Error](err); err == nil || isRefusal && !refused.Retriable {
					t.Errorf("the replaced coordinator answered the commit with %v", err)
				}
			})
		})
	}
}
