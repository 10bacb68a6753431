package linearizability

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// sketch turns lines such as "3 read c msg=a offset=0", which give a time, a
// type, a process and fields, into a history. Three shorthands save lines:
// "1 put p msg=a offset=0" is a send and its acknowledgement, "log a=0 b=2" is a
// whole read-back, and a line that starts with a quote goes into the header.
func sketch(t *testing.T, text string) *history.Reader {
	t.Helper()
	header, lines := `"brokerlab_history": 1`, []string{}
	add := func(words ...string) {
		fields := map[string]any{"time": json.Number(words[0]), "type": words[1], "process": words[2]}
		for _, pair := range words[3:] {
			key, value, _ := strings.Cut(pair, "=")
			if fields[key] = value; json.Valid([]byte(value)) {
				fields[key] = json.RawMessage(value)
			}
		}
		line, err := json.Marshal(fields)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, string(line))
	}
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0][0] == '"':
			header += ", " + strings.TrimSpace(line)
		case words[0] == "log":
			for _, pair := range words[1:] {
				msg, offset, _ := strings.Cut(pair, "=")
				add("90", "read", "fresh", "subscription=read-back", "msg="+msg, "offset="+offset)
			}
			add("99", "caught-up", "fresh", "subscription=read-back")
		case words[1] == "put":
			sent := slices.DeleteFunc(slices.Clone(words[2:]), func(field string) bool { return strings.HasPrefix(field, "outcome=") })
			add(append([]string{words[0], "send"}, sent...)...)
			add(append([]string{words[0] + ".5", "complete"}, words[2:]...)...)
		default:
			add(words...)
		}
	}
	h, err := history.Parse([]byte("{" + header + "}\n" + strings.Join(lines, "\n") + "\n" + `{"type": "end"}`))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func checkSketch(t *testing.T, text string) *Report {
	t.Helper()
	return mustCheck(t, sketch(t, text), Options{windowBits: 1, windowsPerShard: 1})
}

// A pair is a history that shows an anomaly and a legal near miss. In its text,
// lines that start with - belong only to the first, and those with + to the second.
type pair struct {
	name    string
	anomaly Anomaly
	// also lists what the first history cannot help showing as well.
	also []Anomaly
	text string
}

func (p pair) side(keep, drop string) string {
	var text strings.Builder
	for line := range strings.Lines(p.text) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, drop) {
			text.WriteString(strings.TrimPrefix(line, keep) + "\n")
		}
	}
	return text.String()
}

func TestEachAnomalyIsFoundAndItsNearMissPasses(t *testing.T) {
	covered := map[Anomaly]bool{}
	for _, p := range pairs {
		covered[p.anomaly] = true
		t.Run(string(p.anomaly)+"/"+p.name, func(t *testing.T) {
			want := counts{p.anomaly: 1}
			for _, a := range p.also {
				want[a]++
			}
			r := checkSketch(t, p.side("-", "+"))
			if r.Verdict != Fail || !maps.Equal(nonZero(r), want) {
				t.Errorf("want a failure with %v, got:\n%v", want, r)
			}
			f := finding(r, p.anomaly)
			if len(f.Examples) == 0 || (len(f.Examples[0].Evidence) == 0 && p.anomaly != Corrupt && p.anomaly != BrokenInvariant) {
				t.Errorf("the finding has no evidence:\n%v", r)
			}
			if strings.Contains(r.String(), "%!") {
				t.Errorf("a sentence is garbled:\n%v", r)
			}
			if r := checkSketch(t, p.side("+", "-")); r.Verdict != Pass {
				t.Errorf("the near miss does not pass:\n%v", r)
			}
		})
	}
	for _, d := range definitions {
		if !covered[d.anomaly] {
			t.Errorf("%s has no history that shows it, and no near miss", d.anomaly)
		}
	}
}

func finding(r *Report, a Anomaly) Finding {
	for _, f := range r.Findings {
		if f.Anomaly == a {
			return f
		}
	}
	return Finding{}
}
