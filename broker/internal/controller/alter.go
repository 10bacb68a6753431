package controller

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// ConfigChange asks for other configs for a topic. It is made whole or not at all.
type ConfigChange struct {
	Topic string
	// Replace drops the topic's own configs before the edits.
	Replace bool
	Edits   []settings.Edit
}

// DecideAlterConfigs returns nil or a refusal for each change.
func (s *State) DecideAlterConfigs(changes []ConfigChange, defaults *settings.Node) ([]Record, []error) {
	var records []Record
	errs, edits := make([]error, len(changes)), s.newEdits()
	repeated := repeats(changes, func(c ConfigChange) string { return c.Topic })
	for i, change := range changes {
		before := s.TopicByName(change.Topic)
		var after *Topic
		switch {
		case repeated[change.Topic]:
			errs[i] = errRepeatedTopic
		case before == nil:
			errs[i] = unknownTopic(change.Topic)
		default:
			after, errs[i] = before.altered(change, defaults)
		}
		if errs[i] != nil || after.MinInSync == before.MinInSync && after.UncleanElection == before.UncleanElection && maps.Equal(after.Configs, before.Configs) {
			continue
		}
		records = append(records, Record{TopicConfigured: &TopicConfigs{after.ID, after.Configs, after.MinInSync, after.UncleanElection}})
		for index := range after.Partitions {
			// Under a lower minimum a leader may commit without the eligible
			// replicas, which must stop being so in the same decision. Where it
			// still cannot, and under a higher minimum, they have missed nothing.
			edits.changeOf(after, int32(index), func(e *edit) {
				if len(e.InSync) >= after.Quorum() {
					e.setInSync(e.InSync)
				}
			})
		}
	}
	return append(records, edits.records...), errs
}

func (t *Topic) altered(change ConfigChange, defaults *settings.Node) (*Topic, error) {
	configs := map[string]string{}
	if !change.Replace {
		configs = t.EffectiveConfigs(defaults)
	}
	repeated := repeats(change.Edits, func(e settings.Edit) string { return e.Name })
	for _, edit := range change.Edits {
		if repeated[edit.Name] {
			return nil, refusal.New(kerr.InvalidRequest, "the request names config %q more than once", edit.Name)
		}
		if edit.Op < kmsg.IncrementalAlterConfigOpSet || edit.Op > kmsg.IncrementalAlterConfigOpSubtract {
			return nil, refusal.New(kerr.InvalidRequest, "config %q has the unknown operation %d", edit.Name, edit.Op)
		}
		if err := defaults.ApplyEdit(configs, edit); err != nil {
			return nil, refusal.New(kerr.InvalidConfig, "%v", err)
		}
	}
	effective, err := defaults.ForTopic(configs)
	if err != nil {
		return nil, refusal.New(kerr.InvalidConfig, "%v", err)
	}
	after := *t
	after.Configs, after.MinInSync, after.UncleanElection = configs, int(effective.MinInSyncReplicas), effective.UncleanElection
	return &after, nil
}
