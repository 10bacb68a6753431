package spec

import (
	"os"

	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Zipf is the order of keys in which a few are hot.
const Zipf = "zipf"

const maxMessageBytes = 64 * units.MiB

// messageKeys say what is in a message.
func messageKeys(w *Workload) []key {
	generated := func() bool { return w.ReplayFile == "" }
	return []key{
		{"workload.size", "1KiB", onlyIf(generated, sizes(w))},
		{"workload.compressibility", "0", onlyIf(generated, share(&w.Compressibility))},
		{"workload.payload_pool", "", unlessZero(&w.PayloadPool, zeroAs("auto", &w.PayloadPool, count(&w.PayloadPool, 0, 1<<31-1)))},
		{"workload.payload_file", "", text(&w.PayloadFile)},
		{"workload.replay_file", "", unlessZero(&w.ReplayFile, text(&w.ReplayFile))},
		{"workload.keys", "none", zeroAs("none", &w.Keys, count(&w.Keys, 0, 1_000_000))},
		{"workload.key_order", "round-robin", synonym("uniform", "random", choice(&w.KeyOrder, "round-robin", "random", Zipf))},
		{"workload.key_skew", "1", onlyIf(func() bool { return w.KeyOrder == Zipf }, bounded(&w.KeySkew, units.ParseNumber, units.FormatNumber, 0.01, 10))},
	}
}

func sizes(w *Workload) codec {
	return codec{
		read: func(text string) error {
			all, err := shape.ParseSizes(text, minMessageBytes, maxMessageBytes)
			if err != nil {
				return err
			}
			span := all.Span()
			if w.SizeBytes, w.MaxSizeBytes = span.Mean, span.Most; span.Least < span.Most {
				w.Sizes = all
			}
			return nil
		},
		write: func() string {
			if w.Sizes != nil {
				return w.Sizes.String()
			}
			return units.ExactBytes(int64(w.SizeBytes))
		},
	}
}

func (d *draft) resolveKeyOrder(s *Scenario) error {
	w, order := &s.Workload, d.last("workload.key_order")
	switch {
	case w.KeyOrder != Zipf:
		w.KeySkew = 0
		return d.overrule(order, "workload.key_order zipf", "workload.key_skew")
	case w.Keys == 0:
		return order.errorf("zipf needs keys to choose among; set workload.keys, outside a pipeline")
	}
	return nil
}

// resolveSizes refuses what needs one size, or a least one.
func (d *draft) resolveSizes(s *Scenario) error {
	w, size := &s.Workload, d.last("workload.size")
	if w.Sizes == nil || w.ReplayFile != "" {
		return nil
	}
	if least := w.Sizes.Span().Least; w.isPipeline() && least < transferBytes {
		return size.errorf("a transfer takes %d bytes, and the least size is %d", transferBytes, least)
	}
	return d.dropPayloads(w, size, "one workload.size for every message")
}

func (d *draft) dropPayloads(w *Workload, cause entry, needs string) error {
	var keys []string
	if w.PayloadFile != "" {
		keys = append(keys, "workload.payload_file")
	}
	if w.PayloadPool != 0 {
		keys = append(keys, "workload.payload_pool")
	}
	w.PayloadFile, w.PayloadPool = "", 0
	return d.overrule(cause, needs, keys...)
}

// resolveReplay makes the file's path absolute, and takes the sizes from its lines.
func (d *draft) resolveReplay(s *Scenario) error {
	const needs = "generated messages, and workload.replay_file gives them their bytes and sizes"
	w, e := &s.Workload, d.last("workload.replay_file")
	if w.ReplayFile == "" {
		return nil
	}
	if w.isPipeline() {
		return e.errorf("a pipeline's messages are its transfers; leave the key out")
	}
	if err := d.overrule(e, needs, "workload.size", "workload.compressibility"); err != nil {
		return err
	}
	if err := d.dropPayloads(w, e, needs); err != nil {
		return err
	}
	dirs := []string{"."}
	if e.layer == fileLayer {
		dirs = append(dirs, d.scenarioDir)
	}
	path, info := yamlfile.Locate(e.text, dirs...)
	switch {
	case info == nil:
		return e.errorf("%s was not found", e.text)
	case !info.Mode().IsRegular():
		return e.errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return e.errorf("%w", err)
	}
	defer func() { _ = file.Close() }()
	lines, err := shape.SurveyReplay(file)
	if err != nil {
		return e.errorf("%s: %w", path, err)
	}
	w.ReplayFile, w.Sizes, w.Compressibility = path, nil, 0
	w.SizeBytes, w.MaxSizeBytes = minMessageBytes+lines.Mean, minMessageBytes+lines.Most
	return nil
}
