package spec

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const maxNameBytes = 200

// Guest is how a run fits into a cluster that others use. Each field may be empty.
type Guest struct {
	// Prefix goes before every name that the run makes up.
	Prefix string
	// Destinations exist already, and are left as they are.
	Destinations []string
	Group        string
}

// Ceiling bounds a run, or all the runs of a study. Zero is no bound.
type Ceiling struct {
	Rate  float64
	Bytes int64
	// Waived allows a load without bounds on a cluster that brokerlab did not launch.
	Waived bool
}

// ofNewDestinations are the keys that shape what a run creates.
var ofNewDestinations = []string{"workload.topics", "workload.partitions", "workload.replicas", topicSettings}

func guestKeys(g *Guest, c *Ceiling) []key {
	return []key{
		{"guest.prefix", "", name(&g.Prefix)},
		{"guest.destinations", "", names(&g.Destinations)},
		{"guest.group", "", name(&g.Group)},
		{"ceiling.rate", "none", unlessZero(&c.Rate, zeroAs("none", &c.Rate, rate(&c.Rate)))},
		{"ceiling.bytes", "none", unlessZero(&c.Bytes, zeroAs("none", &c.Bytes, size(&c.Bytes, 1, 1<<60)))},
		{"ceiling.waived", "false", unlessZero(&c.Waived, boolean(&c.Waived))},
	}
}

func checkName(text string) error {
	if text == "" || len(text) > maxNameBytes || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == ',' }) {
		return errors.New("a name takes 1 to 200 bytes, with no comma or control character")
	}
	return nil
}

func name(field *string) codec {
	c := unlessZero(field, text(field))
	c.read = func(text string) error { *field = strings.TrimSpace(text); return checkName(*field) }
	return c
}

func names(field *[]string) codec {
	return codec{
		read: func(text string) error {
			for one := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
				if one = strings.TrimSpace(one); !slices.Contains(*field, one) {
					*field = append(*field, one)
				}
				if err := checkName(one); err != nil {
					return err
				}
			}
			return nil
		},
		write: func() string {
			if len(*field) == 0 {
				return ""
			}
			var quoted []string
			for _, one := range *field {
				quoted = append(quoted, yamlfile.Quote(one))
			}
			return "[" + strings.Join(quoted, ", ") + "]"
		},
	}
}

// UsesExisting reports whether the run's destinations are there before it.
func (s *Scenario) UsesExisting() bool {
	return len(s.Guest.Destinations) > 0 || s.Target.URL != "" && s.Application.Input != ""
}

// refuse drops what a built-in says under the keys, and makes an error of what the user does.
func (d *draft) refuse(why string, keys ...string) error {
	under := func(e entry) bool {
		return e.layer != defaultLayer && slices.ContainsFunc(keys, func(k string) bool { return e.key == k || strings.HasPrefix(e.key, k+".") })
	}
	d.entries = slices.DeleteFunc(d.entries, func(e entry) bool {
		return under(e) && (d.isBuiltin(e) || e.layer == driverLayer || d.openMessaging && e.layer == fileLayer)
	})
	if i := slices.IndexFunc(d.entries, under); i >= 0 {
		return d.entries[i].errorf("%s; leave the key out", why)
	}
	return nil
}

// fitGuest comes before the keys are read.
func (d *draft) fitGuest(s *Scenario) error {
	e := d.last("guest.destinations")
	if e.key != "" && s.Target.URL == "" {
		return e.errorf("names what exists already, and a launched cluster has nothing yet; pass --target with a URL")
	} else if e.key == "" && (s.Target.URL == "" || !d.given("application.input")) {
		return nil
	}
	return d.refuse("does not apply to destinations that exist already, which are left as they are", ofNewDestinations...)
}

func (d *draft) resolveGuest(s *Scenario) error {
	g, w, protocol := s.Guest, &s.Workload, s.Target.Protocol()
	destinations, group := d.last("guest.destinations"), d.last("guest.group")
	if len(g.Destinations) > 0 {
		w.Topics = len(g.Destinations)
	}
	redisQueue := protocol == target.Redis && w.OnQueues()
	switch {
	case g.Group != "" && !s.HasApplication() && !w.HasGroups() && !redisQueue:
		return group.errorf("this workload has no consumer group")
	case g.Group != "" && (w.Subscriptions != 1 || w.isPipeline()):
		return group.errorf("one group serves one subscription, and no pipeline")
	case len(g.Destinations) == 0:
	case s.HasApplication():
		return destinations.errorf("an application's are application.input and application.output")
	case w.isPipeline() || w.isTransactional():
		return destinations.errorf("a pipeline and exactly-once delivery need topics of their own; use guest.prefix")
	case w.OnQueues() && (w.Subscriptions != 1 || w.Delivery == AtMostOnce || w.Queueing.MaxDeliveries > 0 || w.Queueing.Priorities > 0 || w.Queueing.MaxLength > 0):
		return destinations.errorf("an existing queue takes one subscription, at least once, and no dead letters, priorities or length of the run's choosing")
	case redisQueue && g.Group == "":
		return destinations.errorf("an existing Redis stream is worked through one of its groups; pass --group")
	}
	return nil
}

// resolveCeiling lowers a rate that nobody chose, and refuses any other that is too high.
func (d *draft) resolveCeiling(s *Scenario) error {
	c, w, rate := s.Ceiling, &s.Workload, d.last("workload.rate")
	if c.Rate > 0 && w.Rate > c.Rate {
		if rate.layer != defaultLayer && !d.isBuiltin(rate) {
			return rate.errorf("%s is above the ceiling of %s (%s)", units.FormatNumber(w.Rate), units.FormatNumber(c.Rate), d.last("ceiling.rate").place)
		}
		d.warnf("%s: lowers the rate from %s to %s", d.last("ceiling.rate").place, units.FormatNumber(w.Rate), units.FormatNumber(c.Rate))
		w.Rate = c.Rate
	}
	if planned := s.PlannedBytes(); c.Bytes > 0 && planned > c.Bytes {
		return d.last("ceiling.bytes").errorf("the run would send %s, above this ceiling of %s; lower the rate, the size or the duration", units.FormatBytes(planned), units.FormatBytes(c.Bytes))
	}
	if w.Rate == 0 && s.Target.URL != "" && c == (Ceiling{}) {
		return rate.errorf("would load a cluster that brokerlab did not launch as hard as it can; bound that with --max-rate or --max-bytes, or pass --no-ceiling")
	}
	return nil
}

// PlannedBytes is the least that the run sends if all goes well. It is zero where that is not known.
func (s *Scenario) PlannedBytes() int64 {
	w := s.Workload
	if w.Pace.Varies() {
		return 0
	}
	return int64(min(w.Rate*(w.Warmup+w.Duration).Seconds()*float64(w.SizeBytes), 1<<62))
}
