package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/kafkanames"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	// maxFaults keeps a saved schedule within the size of file that can be read again.
	maxFaults    = 500
	faultExample = "{at: 5s, do: kill, node: leader, for: 4s}"
)

// faultKeysOf is the format of one fault, in the order in which it is written.
func faultKeysOf(f *chaos.Fault) []key {
	return []key{
		{name: "at", codec: duration(&f.At, 0, maxRun)},
		{name: "do", codec: action(&f.Do)},
		{name: "until", codec: unlessZero(&f.Until, choice((*string)(&f.Until), string(chaos.Acks), string(chaos.InSync), string(chaos.Outputs)))},
		{name: "node", codec: unlessZero(&f.Node, selector(&f.Node))},
		{name: "peer", codec: unlessZero(&f.Peer, selector(&f.Peer, chaos.Clients))},
		{name: "one_way", codec: unlessZero(&f.OneWay, boolean(&f.OneWay))},
		{name: "delay", codec: unlessZero(&f.Delay, duration(&f.Delay, time.Microsecond, time.Minute))},
		{name: "jitter", codec: unlessZero(&f.Jitter, duration(&f.Jitter, 0, time.Minute))},
		{name: "bandwidth", codec: unlessZero(&f.BytesPerSecond, perSecond(size(&f.BytesPerSecond, 1, 1<<40)))},
		{name: "request", codec: unlessZero(&f.Request, request(&f.Request))},
		{name: "count", codec: unlessZero(&f.Count, count(&f.Count, 1, 1_000_000))},
		// A duration of zero would read as "for no time", and mean the opposite.
		{name: "for", codec: unlessZero(&f.For, duration(&f.For, time.Millisecond, maxRun))},
		{name: "settled", codec: unlessZero(&f.Settled, boolean(&f.Settled))},
		{name: "evict", codec: unlessZero(&f.Evict, boolean(&f.Evict))},
	}
}

func unlessZero[T comparable](field *T, c codec) codec {
	var zero T
	return onlyIf(func() bool { return *field != zero }, c)
}

func perSecond(c codec) codec {
	return codec{write: c.write, read: func(text string) error { return c.read(strings.TrimSuffix(text, "/s")) }}
}

func action(field *chaos.Action) codec {
	return choice((*string)(field), plain(slices.Concat(chaos.Actions(), chaos.Steps()))...)
}

func request(field *string) codec {
	c := text(field)
	c.read = func(text string) error {
		key, err := kafkanames.Request(text)
		*field = key.Name()
		return err
	}
	return c
}

// selector leaves a node's number to be checked once the cluster's size is known.
func selector(field *chaos.Selector, more ...string) codec {
	c := text((*string)(field))
	c.read = func(text string) error {
		if id, err := units.ParseCount(text); err == nil {
			*field = chaos.Selector(strconv.FormatUint(id, 10))
			return nil
		}
		name, err := choose(text, append(plain(chaos.Selectors()), more...)...)
		if *field = chaos.Selector(name); err != nil {
			return fmt.Errorf("%w (this key also takes a node's number)", err)
		}
		return nil
	}
	return c
}

func plain[S ~string](words []S) (texts []string) {
	for _, word := range words {
		texts = append(texts, string(word))
	}
	return texts
}

// schedule writes the faults, a line for each. resolveFaults reads them.
func schedule(field *[]chaos.Fault) codec {
	return codec{write: func() string {
		if len(*field) == 0 {
			return "[]"
		}
		var lines strings.Builder
		for _, f := range *field {
			var parts []string
			for _, k := range faultKeysOf(&f) {
				if value := k.write(); value != "" {
					parts = append(parts, k.name+": "+value)
				}
			}
			lines.WriteString("\n  - {" + strings.Join(parts, ", ") + "}")
		}
		return lines.String()
	}}
}

// faultItems returns the faults of an entry, still as YAML. One fault needs no list around it.
func faultItems(e entry) ([]*yamlfile.Node, error) {
	root := e.node
	if root == nil {
		file, err := yamlfile.Parse(e.place, []byte(e.text))
		if err != nil {
			return nil, err
		}
		root = file.Root
	}
	_, none := yamlfile.Match(root.Text, []string{"", "none"})
	switch {
	case root.Kind == yamlfile.Map && len(root.Fields) > 0:
		return []*yamlfile.Node{root}, nil
	case root.Kind == yamlfile.Scalar && !none:
		return nil, e.errorf("expected a list of faults such as [%s], found %.60q", faultExample, root.Text)
	case len(root.Items) > maxFaults:
		return nil, e.errorf("has %d faults, above the limit of %d", len(root.Items), maxFaults)
	}
	return root.Items, nil
}

func readFault(item *yamlfile.Node) (f chaos.Fault, err error) {
	if item.Kind != yamlfile.Map {
		return f, item.Errorf("faults: expected a fault such as %s, found %s", faultExample, item.Kind)
	}
	keys := faultKeysOf(&f)
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	seen := map[string]yamlfile.Position{}
	for i, field := range item.Fields {
		name, known := yamlfile.Match(field.Key, names)
		if !known && i > 0 && splitAtComma(item.Fields[i-1], field) {
			return f, field.Errorf("faults: %s: inside braces a comma ends the value, and %.60q is no key; a key takes one value", item.Fields[i-1].Key, field.Key)
		} else if !known {
			return f, field.Errorf("faults: unknown key %.60q; %s", field.Key, suggestFaultKey(field.Key, names))
		} else if first, twice := seen[name]; twice {
			return f, setTwice(name, first, field.Position)
		}
		seen[name], field.Key = field.Position, "faults: "+name
		value, err := scalarText(field)
		if err != nil {
			return f, err
		}
		if err := keys[slices.Index(names, name)].read(value); err != nil {
			return f, field.Errorf("%s: %w", field.Key, err)
		}
	}
	for _, name := range []string{"do", "at"} {
		if _, given := seen[name]; !given {
			return f, item.Errorf("faults: this fault has no %q; write it as %s", name, faultExample)
		}
	}
	return f, nil
}

// faultSynonyms are what other tools call the keys.
var faultSynonyms = map[string]string{
	"duration": "for", "action": "do", "type": "do", "kind": "do", "fault": "do", "start": "at", "after": "at", "time": "at",
	"target": "node", "broker": "node", "latency": "delay", "rate": "bandwidth", "to": "peer",
}

func suggestFaultKey(written string, names []string) string {
	if name, found := faultSynonyms[strings.ToLower(written)]; found {
		return "did you mean " + name + "?"
	}
	if name, isAction := yamlfile.Match(written, plain(chaos.Actions())); isAction {
		return "did you mean do: " + name + "?"
	}
	return yamlfile.Suggest(written, names)
}

// resolveFaults takes the written schedule or deals a random one, whichever was given last.
func (d *draft) resolveFaults(s *Scenario) error {
	written, random := d.last("faults"), d.last("random_faults")
	items, err := faultItems(written)
	if err != nil {
		return err
	}
	switch deals := len(s.RandomFaults) > 0; {
	case deals && len(items) > 0 && written.layer == random.layer:
		return d.last("faults", "random_faults").errorf("a scenario has faults or random_faults; leave one of the two out")
	case deals && written.layer <= random.layer:
		return dealFaults(s, random)
	}
	s.RandomFaults = nil
	for _, item := range items {
		f, err := readFault(item)
		if err != nil {
			return err
		}
		s.Faults = append(s.Faults, f)
	}
	if i, err := checkFaults(s); err != nil {
		return items[i].Errorf("faults: %w", err)
	}
	return nil
}

// dealFaults fills the measured phase.
func dealFaults(s *Scenario, e entry) error {
	w, nodes := s.Workload, s.Target.nodeNames()
	for _, do := range s.RandomFaults {
		if len(chaos.RandomSchedule(s.Seed, 0, time.Second, []chaos.Action{do}, nodes)) == 0 && s.Target.URL == "" {
			return e.errorf("%s needs more nodes than %d; pass --nodes 3", do, len(nodes))
		}
		if err := checkReach(s, chaos.Fault{Do: do}); err != nil {
			return e.errorf("%w", err)
		}
	}
	s.Faults = chaos.RandomSchedule(s.Seed, w.Warmup, w.Warmup+w.Duration, s.RandomFaults, nodes)
	for i := range s.Faults {
		s.Faults[i].Settled = s.Target.URL == ""
	}
	_, err := checkFaults(s)
	switch {
	case len(s.Faults) == 0:
		err = fmt.Errorf("no fault fits in a duration of %s; allow at least 1s", units.FormatDuration(w.Duration))
	case len(s.Faults) > maxFaults:
		err = fmt.Errorf("the duration makes %d faults, above the limit of %d; run for at most 20m, with several seeds", len(s.Faults), maxFaults)
	}
	if err != nil {
		return e.errorf("%w", err)
	}
	return nil
}
