package chart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

const (
	// flagColumns fit in half of a phone's chart.
	flagColumns = 24
	// flagRoom is the share of the width that a short label needs.
	flagRoom = 0.04
	// namedAlarms is how many the legend names.
	namedAlarms = 6
)

// flag is a label where an alarm band begins.
type flag struct {
	At, Text string
	// Left puts the text before the band, where the edge is near.
	Left bool
}

func (c Chart) alarms() []Band {
	return slices.DeleteFunc(slices.Clone(c.Bands), func(b Band) bool { return !b.Alarm })
}

// flags gives a plus to a label that leaves no room for the next.
func (c Chart) flags() (flags []flag) {
	alarms := c.alarms()
	slices.SortStableFunc(alarms, func(a, b Band) int { return cmp.Compare(a.From, b.From) })
	var taken float64
	for _, b := range alarms {
		switch at, last := c.X.share(b.From), len(flags)-1; {
		case b.Label == "":
		case at < taken:
			flags[last].Text = strings.TrimSuffix(flags[last].Text, "+") + "+"
		default:
			flags, taken = append(flags, flag{percent(at), shorten(b.Label), len(alarms) == 1 && at > 0.5}), at+flagRoom
		}
	}
	return flags
}

func shorten(label string) string {
	if lines := format.Wrap(label, flagColumns); len(lines) > 1 {
		return lines[0] + "…"
	}
	return label
}

func (c Chart) alarmNames() (names []string) {
	alarms := c.alarms()
	if len(alarms) > namedAlarms || len(alarms) == 1 && shorten(alarms[0].Label) == alarms[0].Name {
		return []string{"fault"}
	}
	for _, b := range alarms {
		names = append(names, b.Name)
	}
	return names
}
