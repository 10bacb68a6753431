package spec

import (
	"strings"
	"unicode/utf8"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// batchOverheadBytes covers a key and the headers of a record and its batch.
	batchOverheadBytes = 1 * units.KiB
	// bufferedMessages is how many messages the default buffer holds at least.
	bufferedMessages = 4
)

// resolve judges the entries in force and returns the run that they describe.
func (d *draft) resolve() (Scenario, error) {
	var s Scenario
	steps := []func(*Scenario) error{
		d.checkEncoding, d.readClientProperties, d.chooseTarget, d.chooseBinary, d.fitProtocol, d.fitRabbitRate, d.fitApplication, d.fitGuest,
		d.readKeys, d.resolveLogin, d.resolveBinary, d.resolveSettings,
		d.resolveGuard, d.resolvePattern, d.checkProtocol, d.resolveGroups, d.resolveQueue, d.resolvePipeline, d.resolveTransactions,
		d.resolvePace, d.resolveKeyOrder, d.resolveSizes, d.resolveReplay, d.resolveApplication, d.resolveGuest, d.resolveCeiling,
		d.resolveIdempotence, d.resolveBuffers, d.resolvePayload,
		d.resolveNodes, d.checkTotals, d.checkMishaps, d.checkReplicas,
		d.resolveFaults, d.dealKills, d.checkProducersOnly, d.resolveBacklog, d.checkRetention, d.resolveOutcome, d.checkExpectations,
	}
	for _, step := range steps {
		if err := step(&s); err != nil {
			return Scenario{}, err
		}
	}
	return s, nil
}

func (d *draft) checkEncoding(*Scenario) error {
	for _, e := range d.entries {
		// Only a flag can hold such bytes, and no scenario file could repeat them.
		if !utf8.ValidString(e.key + e.text) {
			return e.errorf("is not valid UTF-8")
		}
	}
	return nil
}

func (d *draft) readKeys(s *Scenario) error {
	for _, k := range keysOf(s) {
		e := d.last(k.name)
		if e.warning != "" {
			d.warnf("%s: %s", e.place, e.warning)
		}
		if e.refusal != "" {
			return e.errorf("%s", e.refusal)
		}
		if e.key == "" || k.read == nil {
			continue
		}
		if err := k.read(e.text); err != nil {
			return e.errorf("%w", err)
		}
	}
	if s.Name == "" {
		s.Name = d.defaultName
	}
	return nil
}

func (d *draft) resolveSettings(s *Scenario) error {
	s.Workload.TopicSettings = d.settingsUnder(topicSettings, true)
	if s.Target.URL == "" {
		s.Target.Settings = d.settingsUnder(targetSettings, s.Target.File == "")
	}
	return nil
}

// settingsUnder collects a section of settings. Kafka's names are all in lower
// case; only the broker of a target file may have others.
func (d *draft) settingsUnder(section string, lowerCase bool) map[string]string {
	var found map[string]string
	for i, e := range d.entries {
		name, ok := strings.CutPrefix(e.key, section+".")
		if !ok {
			continue
		}
		if lowerCase {
			name = strings.ToLower(name)
			d.entries[i].key = section + "." + name // for the checks that look a setting up
		}
		if found == nil {
			found = map[string]string{}
		}
		found[name] = e.text
	}
	return found
}

func (d *draft) resolveIdempotence(s *Scenario) error {
	w := &s.Workload
	switch {
	case !d.given("workload.idempotence"):
		// Elsewhere it is an extra that has its price.
		w.Idempotence = w.Acks == "all" && (s.Target.isKafka() || s.Target.Protocol() == target.NATS && w.Pattern != PubSub)
	case w.Idempotence && w.Acks != "all":
		return d.last("workload.idempotence").errorf("idempotence needs acks all, but acks is %s (%s); pass --acks all or --set workload.idempotence=false",
			w.Acks, d.last("workload.acks").place)
	}
	return nil
}

func (d *draft) resolveBuffers(s *Scenario) error {
	w := &s.Workload
	oneMessage := w.MaxSizeBytes + batchOverheadBytes
	// Kafka's Java client, too, sends a message that overflows a batch by itself.
	if w.BatchBytes < oneMessage && d.given("workload.batch_size") {
		d.warnf("%s: raised from %s to %s, to fit one message", d.last("workload.batch_size").place,
			units.ExactBytes(int64(w.BatchBytes)), units.ExactBytes(int64(oneMessage)))
	}
	w.BatchBytes = max(w.BatchBytes, oneMessage)

	if !d.given("workload.buffer_size") {
		w.BufferBytes = max(w.BufferBytes, bufferedMessages*oneMessage)
	}
	if w.BufferBytes < oneMessage {
		return d.last("workload.buffer_size").errorf("%s cannot hold one message of %s; raise it to at least %s",
			units.ExactBytes(int64(w.BufferBytes)), units.ExactBytes(int64(w.MaxSizeBytes)), units.ExactBytes(int64(oneMessage)))
	}
	return nil
}
