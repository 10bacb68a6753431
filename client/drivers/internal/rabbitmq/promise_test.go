package rabbitmq

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func specWith(change func(*client.Spec)) client.Spec {
	spec := client.Spec{Pattern: client.PatternQueue, Destinations: []string{"d"}, Subscriptions: []string{"s"}, Partitions: 1, Acks: client.AcksAll}
	change(&spec)
	return spec
}

func setting(name, value string) func(*client.Spec) {
	return func(s *client.Spec) { s.Settings = map[string]string{name: value} }
}

func TestWhatMayLoseAConfirmedMessage(t *testing.T) {
	disk, power := history.DiskLoss, history.PowerCut
	transient := history.Guarantee{Unless: []history.Cause{power, disk, history.NodeStop, history.DiskFault}, Copies: 1}
	for name, c := range map[string]struct {
		change func(*client.Spec)
		want   history.Guarantee
	}{
		"quorum":          {func(*client.Spec) {}, history.Guarantee{Unless: []history.Cause{disk}, Copies: 2}},
		"disk":            {func(s *client.Spec) { s.Durability = client.DurabilityDisk }, history.Guarantee{Unless: []history.Cause{disk}, Copies: 1}},
		"stream":          {func(s *client.Spec) { s.Pattern = client.PatternLog }, history.Guarantee{Unless: []history.Cause{power, disk}, Copies: 2}},
		"classic":         {setting("queue-type", "classic"), history.Guarantee{Unless: []history.Cause{power, disk}, Copies: 1}},
		"none":            {func(s *client.Spec) { s.Durability = client.DurabilityNone }, transient},
		"transient queue": {setting("durable", "false"), transient},
		"no confirms":     {func(s *client.Spec) { s.Acks = client.AcksNone }, history.Guarantee{Waived: true}},
		"rejecting limit": {func(s *client.Spec) { s.Queue.MaxLength = 5 }, history.Guarantee{Unless: []history.Cause{disk}, Copies: 2}},
		"dead letters":    {func(s *client.Spec) { s.Queue.MaxDeliveries = 5 }, history.Guarantee{Unless: []history.Cause{disk}, Copies: 2}},
		"dropping limit":  {setting("x-max-length", "5"), history.Guarantee{Waived: true}},
		"time to live":    {func(s *client.Spec) { s.Retention = time.Minute }, history.Guarantee{Waived: true}},
		"delivery limit":  {setting("x-delivery-limit", "5"), history.Guarantee{Waived: true}},
	} {
		l, err := layoutOf(specWith(c.change))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := l.promise(l.asDeclared("q", 3)).NoLoss
		if got.Waived != c.want.Waived || !got.Waived && (!slices.Equal(got.Unless, c.want.Unless) || got.Copies != c.want.Copies) {
			t.Errorf("%s promises %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWhatCannotBeHadIsRefused(t *testing.T) {
	for word, change := range map[string]func(*client.Spec){
		"use classic, quorum or stream": setting("queue-type", "mirrored"),
		"cannot use a stream":           setting("queue-type", "stream"),
		"true or false":                 setting("persistent", "mostly"),
		"min.insync.replicas":           setting("min.insync.replicas", "2"),
		"compression":                   func(s *client.Spec) { s.Compression = client.Zstd },
		"65535":                         func(s *client.Spec) { s.Queue.Prefetch = 1 << 16 },
		"strict priorities":             func(s *client.Spec) { s.Queue.MaxPriority, s.Durability = 3, client.DurabilityDisk },
		"one replica":                   func(s *client.Spec) { s.Queue.MaxPriority, s.Replicas = 3, 3 },
		"needs confirms":                func(s *client.Spec) { s.Acks, s.Durability = client.AcksNone, client.DurabilityDisk },
	} {
		if _, err := layoutOf(specWith(change)); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}
