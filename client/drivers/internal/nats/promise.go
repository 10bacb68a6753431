package nats

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// syncing is when the laxest server syncs its files. Its zero value is not known.
type syncing struct {
	always   bool
	interval time.Duration
}

func (s syncing) String() string {
	switch {
	case s.always:
		return "always"
	case s.interval == 0:
		return "unknown"
	}
	return s.interval.String()
}

// readSyncing asks the monitoring ports, since no request of a client's tells.
func (d *driver) readSyncing(ctx context.Context) (syncing, error) {
	found := syncing{always: len(d.monitors) >= len(d.servers)}
	for _, monitor := range d.monitors {
		var jsz struct {
			Config struct {
				Always   bool          `json:"sync_always"`
				Interval time.Duration `json:"sync_interval"`
			} `json:"config"`
		}
		body, err := fetch(ctx, "http://"+monitor+"/jsz")
		if err == nil {
			err = json.Unmarshal(body, &jsz)
		}
		if err != nil {
			return found, fmt.Errorf("reading JetStream's settings from %s: %w", monitor, err)
		}
		found.always, found.interval = found.always && jsz.Config.Always, max(found.interval, jsz.Config.Interval)
	}
	return found, nil
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	// A bare transport takes no proxy and follows no redirect.
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the status is %d", reply.StatusCode)
	}
	return io.ReadAll(io.LimitReader(reply.Body, 1<<20))
}

func corePromise() history.Promise {
	var p history.Promise
	p.NoLoss.Waived = true
	// A publisher that reconnects to another server may overtake what it left with the first.
	p.Order.Unless = []history.Cause{history.NetworkFault, history.NodeStop, history.Pause}
	p.Text = []string{
		"Core NATS stores nothing: a subscriber that is disconnected or too slow misses messages.",
		"No message is delivered twice, and one publisher's stay in order while its connection holds.",
	}
	return p
}

// weaker returns settings that promise only what both do.
func weaker(a, b jetstream.StreamConfig) jetstream.StreamConfig {
	if b.Storage == jetstream.MemoryStorage {
		a.Storage = b.Storage
	}
	a.Replicas, a.Duplicates = min(a.Replicas, b.Replicas), min(a.Duplicates, b.Duplicates)
	// Of a limit it only counts that there is one.
	a.MaxAge, a.MaxMsgs, a.MaxBytes = max(a.MaxAge, b.MaxAge), max(a.MaxMsgs, b.MaxMsgs), max(a.MaxBytes, b.MaxBytes)
	a.MaxMsgsPerSubject = max(a.MaxMsgsPerSubject, b.MaxMsgsPerSubject)
	return a
}

func streamPromise(spec client.Spec, stream jetstream.StreamConfig, syncing syncing) history.Promise {
	p := history.Promise{Retention: stream.MaxAge > 0 || spec.Existing && max(stream.MaxMsgs, stream.MaxBytes, stream.MaxMsgsPerSubject) > 0}
	where := "one server"
	if stream.Replicas > 1 {
		where = fmt.Sprintf("a majority of %d replicas, and survives a change of leader", stream.Replicas)
	}
	p.Text = []string{"An acknowledged message is on " + where + "."}
	// One replica that forgets can join another that never knew, so a single node's loss is excuse enough.
	p.NoLoss.Unless = []history.Cause{history.PowerCut, history.DiskLoss}
	switch {
	case stream.Storage == jetstream.MemoryStorage:
		p.NoLoss.Unless = append(p.NoLoss.Unless, history.NodeStop)
		p.Text = append(p.Text, "It is kept in memory, so a restart may lose it.")
	case syncing.always:
		p.NoLoss.Unless = []history.Cause{history.DiskLoss}
		p.Text = append(p.Text, "It is synced to disk first (sync_interval: always), so it survives a power cut.")
	default:
		p.Text = append(p.Text, fmt.Sprintf("It is not synced to disk first (sync_interval: %v), so a power cut may lose it.", syncing))
	}
	p.DurableOffsets = p.NoLoss
	p.FreshReads.Unless = []history.Cause{history.Pause, history.NetworkFault}
	p.Order.Unless = []history.Cause{history.Resend, history.NetworkFault}
	switch {
	case !spec.Idempotence:
		p.Text = append(p.Text, "Message ids are off, so a send that gets no answer is not repeated, and its outcome is unknown.")
	case stream.Duplicates < 2*patience:
		p.NoDuplicates.Unless = []history.Cause{history.Resend}
		fallthrough
	default:
		p.Text = append(p.Text, fmt.Sprintf("A message that is sent again within %v is stored once.", stream.Duplicates))
	}
	p.Text = append(p.Text, "A producer's messages stay in order, unless one has to be sent again or the connection breaks.")
	return p
}
