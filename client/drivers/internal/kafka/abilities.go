package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

// abilities are what the cluster says that it can do.
type abilities struct {
	// versions holds the highest version of each request that is served.
	versions map[kmsg.Key]int16
	// epochPerTransaction is the second transaction protocol (KIP-890).
	epochPerTransaction bool
}

type need struct {
	request kmsg.Key
	version int16
}

var (
	groupNeeds = []need{
		{kmsg.FindCoordinator, 0}, {kmsg.JoinGroup, 0}, {kmsg.SyncGroup, 0}, {kmsg.Heartbeat, 0},
		{kmsg.LeaveGroup, 0}, {kmsg.OffsetCommit, 2}, {kmsg.OffsetFetch, 1},
	}
	// Earlier versions neither fence offsets by generation nor wait for them to be
	// stable, so processing would not be exactly once.
	transactionNeeds = []need{
		{kmsg.FindCoordinator, 1}, {kmsg.InitProducerID, 0}, {kmsg.AddPartitionsToTxn, 0}, {kmsg.AddOffsetsToTxn, 0},
		{kmsg.EndTxn, 0}, {kmsg.TxnOffsetCommit, 3}, {kmsg.OffsetFetch, 7},
	}
)

func (d *driver) learnAbilities(ctx context.Context) error {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "brokerlab", "1"
	reply, err := request.RequestWith(ctx, d.conn)
	if err != nil {
		return fmt.Errorf("asking what the broker can do: %w", err)
	}
	d.abilities = abilitiesOf(reply)
	var groups, transactions error
	if len(d.spec.Groups) > 0 {
		groups = d.abilities.groups()
	}
	if d.spec.Transactions {
		transactions = d.abilities.transactions()
	}
	return cmp.Or(groups, transactions)
}

func abilitiesOf(reply *kmsg.ApiVersionsResponse) abilities {
	a := abilities{versions: map[kmsg.Key]int16{}}
	for _, key := range reply.ApiKeys {
		a.versions[kmsg.Key(key.ApiKey)] = key.MaxVersion
	}
	for _, feature := range reply.FinalizedFeatures {
		if feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2 {
			a.epochPerTransaction = true
		}
	}
	return a
}

func (a abilities) groups() error       { return a.require("consumer groups", groupNeeds) }
func (a abilities) transactions() error { return a.require("transactions", transactionNeeds) }

func (a abilities) require(what string, needs []need) error {
	for _, n := range needs {
		switch version, served := a.versions[n.request]; {
		case !served:
			return unsupported.Errorf("the broker has no %s: it does not serve %s", what, n.request.Name())
		case version < n.version:
			return unsupported.Errorf("the broker's %s are too old: they need version %d of %s, and it serves up to %d", what, n.version, n.request.Name(), version)
		}
	}
	return nil
}
