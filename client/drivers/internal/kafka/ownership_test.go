package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestAMemberThatRejoinsUnderANewIDLosesWhatItHad(t *testing.T) {
	o := newOwnership("g")
	var told []string
	tell := func(c client.Change, worthTelling bool) {
		if worthTelling {
			text := fmt.Sprint([]string{client.Assigned: "assigned", client.Revoked: "revoked", client.Lost: "lost"}[c.Kind], " ", c.Member, c.Generation)
			for _, p := range c.Partitions {
				text += fmt.Sprint(" ", p.Partition)
			}
			told = append(told, text)
		}
	}
	for _, step := range []struct {
		kind       client.ChangeKind
		member     string
		generation int32
		partitions []int32
	}{
		{client.Assigned, "a", 1, []int32{0, 1}},
		{client.Revoked, "a", 1, nil},
		{client.Revoked, "b", 4, []int32{1}},
		{client.Assigned, "b", 4, []int32{2}},
		{client.Lost, "", -1, []int32{0, 2}},
		{client.Assigned, "c", 6, nil},
	} {
		c := client.Change{Kind: step.kind, Membership: client.Membership{Member: step.member, Generation: step.generation}}
		for _, p := range step.partitions {
			c.Partitions = append(c.Partitions, history.Position{Partition: p})
		}
		if o.ends(c) {
			tell(o.lose())
		}
		tell(o.apply(c))
	}
	if want := []string{"assigned a1 0 1", "lost a1 0 1", "assigned b4 0 2", "lost b4 0 2", "assigned c6"}; !slices.Equal(told, want) {
		t.Errorf("told %q, want %q", told, want)
	}
}
