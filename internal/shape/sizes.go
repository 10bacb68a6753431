package shape

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/brokerlab/brokerlab/internal/units"
)

const maxBands = 64

// Sizes is a distribution of message sizes, whose shares add up to 1.
type Sizes []Band

// Band is a share of the messages, with sizes spread evenly from Least to Most bytes.
type Band struct {
	Share       float64
	Least, Most int
}

// ParseSizes reads a size, a range such as "100B..4KiB", or a mix of either such
// as "90% 100B + 10% 1KiB..64KiB". Every size must be within the limits.
func ParseSizes(text string, least, most int64) (Sizes, error) {
	if !strings.Contains(text, "%") {
		band, err := parseBand(text, least, most)
		return Sizes{band}, err
	}
	const example = `a mix is written as in "90% 100B + 10% 1KiB..64KiB"`
	parts := strings.Split(text, "+")
	if len(parts) > maxBands {
		return nil, fmt.Errorf("a mix of %d sizes is above the limit of %d", len(parts), maxBands)
	}
	var sizes Sizes
	var total float64
	for _, part := range parts {
		percent, rest, _ := strings.Cut(part, "%")
		share, err := units.ParseShare(strings.TrimSpace(percent) + "%")
		if err != nil || strings.TrimSpace(rest) == "" || strings.Contains(rest, "%") {
			return nil, fmt.Errorf("%.60q is not a share and a size; %s", strings.TrimSpace(part), example)
		}
		band, err := parseBand(rest, least, most)
		if err != nil {
			return nil, err
		}
		// Rounding lets String write the share as it was given.
		if band.Share = math.Round(share*1e12) / 1e12; band.Share > 0 {
			sizes, total = append(sizes, band), total+band.Share
		}
	}
	if math.Abs(total-1) > 1e-9 {
		return nil, fmt.Errorf("the shares add up to %.10g%%, and must make 100%%", 100*total)
	}
	if len(sizes) == 1 {
		sizes[0].Share = 1
	}
	return sizes, nil
}

func parseBand(text string, least, most int64) (Band, error) {
	first, last, isRange := strings.Cut(text, "..")
	if !isRange {
		last = first
	}
	var ends [2]int
	for i, end := range []string{first, last} {
		switch bytes, err := units.ParseBytes(strings.TrimSpace(end)); {
		case err != nil && strings.LastIndexAny(strings.TrimSpace(end), "-+") > 0:
			return Band{}, fmt.Errorf(`%w; a range is written 100B..4KiB, and a mix "90%% 100B + 10%% 4KiB"`, err)
		case err != nil:
			return Band{}, err
		case bytes < least:
			return Band{}, fmt.Errorf("%s is below the limit of %s", units.ExactBytes(bytes), units.ExactBytes(least))
		case bytes > most:
			return Band{}, fmt.Errorf("%s is above the limit of %s", units.ExactBytes(bytes), units.ExactBytes(most))
		default:
			ends[i] = int(bytes)
		}
	}
	if ends[0] > ends[1] {
		return Band{}, fmt.Errorf("the range %.60q runs backwards; put the smaller size first", strings.TrimSpace(text))
	}
	return Band{Share: 1, Least: ends[0], Most: ends[1]}, nil
}

// String is what ParseSizes reads.
func (s Sizes) String() string {
	var parts []string
	for _, b := range s {
		part := units.ExactBytes(int64(b.Least))
		if b.Most > b.Least {
			part += ".." + units.ExactBytes(int64(b.Most))
		}
		if len(s) > 1 {
			part = units.FormatNumber(math.Round(b.Share*1e12)/1e10) + "% " + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " + ")
}

// Span sums up sizes in bytes. The mean is rounded.
type Span struct{ Least, Mean, Most int }

// Span needs at least one band.
func (s Sizes) Span() Span {
	span, mean := Span{Least: math.MaxInt}, 0.0
	for _, b := range s {
		span.Least, span.Most = min(span.Least, b.Least), max(span.Most, b.Most)
		mean += b.Share * float64(b.Least+b.Most) / 2
	}
	span.Mean = int(math.Round(mean))
	return span
}

// Draw returns one size.
func (s Sizes) Draw(random *rand.Rand) int {
	i := 0
	for left := random.Float64(); i < len(s)-1 && left >= s[i].Share; i++ {
		left -= s[i].Share
	}
	return s[i].Least + random.IntN(s[i].Most-s[i].Least+1)
}
