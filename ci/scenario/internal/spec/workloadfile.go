package spec

import (
	"fmt"
	"math"

	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	// flatOutRate is what OpenMessaging's own files write to mean no limit.
	flatOutRate = 10_000_000
	// openMessagingKeys is the fixed number of keys in that benchmark.
	openMessagingKeys = "10000"
)

// workloadField is one field of an OpenMessaging workload file.
type workloadField struct {
	name string
	// key is the scenario key that it sets, if any.
	key string
	// missing is the value to assume when the field is left out, or warnIfMissing.
	missing string
	// translate rewrites the entry in our terms. Without it, the text is taken as it is.
	translate func(d *draft, e *entry) error
}

// warnIfMissing marks a field that upstream would take as zero, and then send or
// receive nothing. Our default stands in.
const warnIfMissing = "?"

var workloadFields = []workloadField{
	{name: "name", key: "name"},
	{name: "topics", key: "workload.topics", missing: warnIfMissing},
	{name: "partitionsPerTopic", key: "workload.partitions", missing: warnIfMissing},
	{name: "producersPerTopic", key: "workload.producers", missing: warnIfMissing},
	{name: "subscriptionsPerTopic", key: "workload.subscriptions", missing: warnIfMissing},
	{name: "consumerPerSubscription", key: "workload.consumers", missing: warnIfMissing},
	{name: "messageSize", key: "workload.size", missing: warnIfMissing},
	{name: "producerRate", key: "workload.rate", missing: "0", translate: translateRate},
	{name: "warmupDurationMinutes", key: "workload.warmup", missing: "1", translate: translateMinutes},
	{name: "testDurationMinutes", key: "workload.duration", missing: "0", translate: translateTestMinutes},
	{name: "keyDistributor", key: "workload.key_order", translate: translateKeyDistributor},
	{name: "payloadFile", key: "workload.payload_file"},
	{name: "randomBytesRatio", key: "workload.compressibility", translate: translateRandomRatio},
	{name: "useRandomizedPayloads", translate: translateRandomized},
	{name: "randomizedPayloadPoolSize", key: "workload.payload_pool"},
	{name: "consumerBacklogSizeGB", key: "workload.backlog", translate: translateBacklog},
	{name: "backlogDrainRatio", key: "workload.backlog_drain", translate: translateDrainRatio},
}

func workloadFieldNames() []string {
	var names []string
	for _, field := range workloadFields {
		names = append(names, field.name)
	}
	return names
}

func workloadKeyOf(name string) string {
	for _, field := range workloadFields {
		if field.name == name {
			return field.key
		}
	}
	return ""
}

func (d *draft) readWorkloadFile(root *yamlfile.Node) error {
	d.openMessaging = true
	known, err := d.knownFields(root, workloadFieldNames())
	if err != nil {
		return err
	}
	for _, field := range workloadFields {
		e := entry{key: field.key, layer: fileLayer}
		switch written, ok := known[field.name]; {
		case ok && written.Value.Kind != yamlfile.Null:
			e.place = placeOf(written)
			if e.text, err = scalarText(written); err != nil {
				return err
			}
		case field.missing == "":
			continue
		case field.missing == warnIfMissing:
			e.text, e.place = d.last(e.key).text, root.File+": "+field.name
			e.warning = "is left out; using " + e.text
		default:
			e.text, e.place = field.missing, fmt.Sprintf("%s: %s (left out)", root.File, field.name)
		}
		if field.translate != nil {
			if err := field.translate(d, &e); err != nil {
				return e.errorf("%w", err)
			}
		}
		if e.key != "" {
			d.set(e)
		}
	}
	return nil
}

func translateRate(_ *draft, e *entry) error {
	switch perSecond, err := units.ParseRate(e.text); {
	case err != nil:
		return err
	case perSecond == 0:
		e.text = searchRate
	case perSecond >= flatOutRate:
		e.text, e.warning = "max", units.FormatCount(int64(perSecond))+" is taken to mean flat out, as --rate max"
	}
	return nil
}

func translateMinutes(_ *draft, e *entry) error {
	minutes, err := units.ParseNumber(e.text)
	e.text = units.FormatNumber(minutes) + "m"
	return err
}

func translateTestMinutes(d *draft, e *entry) error {
	err := translateMinutes(d, e)
	if e.text == "0m" {
		e.refusal = "0 asks for a run without end, past the limit of 7 days; pass --duration"
	}
	return err
}

// translateKeyDistributor is strict where upstream takes a typo for NO_KEY.
func translateKeyDistributor(d *draft, e *entry) error {
	distributor, err := choose(e.text, "NO_KEY", "KEY_ROUND_ROBIN", "RANDOM_NANO")
	if err != nil {
		return err
	}
	if distributor != "NO_KEY" {
		d.set(entry{key: "workload.keys", text: openMessagingKeys, layer: e.layer, place: e.place})
	}
	e.text = "round-robin"
	if distributor == "RANDOM_NANO" {
		e.text = "random"
	}
	return nil
}

func translateRandomRatio(_ *draft, e *entry) error {
	random, err := units.ParseShare(e.text)
	// Rounding keeps 1 - 0.7 from becoming 0.30000000000000004.
	e.text = units.FormatNumber(math.Round((1-random)*1e9) / 1e9)
	return err
}

// translateRandomized replaces the payload file, as upstream does. There, a
// ratio that is left out is zero: no random bytes at all.
func translateRandomized(d *draft, e *entry) error {
	randomized, err := parseBool(e.text)
	if randomized {
		d.set(entry{key: "workload.payload_file", layer: e.layer, place: e.place})
		if !d.given("workload.compressibility") {
			d.set(entry{key: "workload.compressibility", text: "1", layer: e.layer, place: e.place,
				warning: "without randomBytesRatio the payloads are all zeros"})
		}
	}
	return err
}

func translateBacklog(_ *draft, e *entry) error {
	gibibytes, err := units.ParseNumber(e.text)
	if e.text = units.FormatNumber(math.Round(gibibytes * units.GiB)); gibibytes == 0 {
		e.key = ""
	}
	return err
}

// translateDrainRatio lets a file without a backlog spell the ratio out.
func translateDrainRatio(d *draft, e *entry) error {
	if !d.given("workload.backlog") {
		e.key = ""
	}
	return nil
}
