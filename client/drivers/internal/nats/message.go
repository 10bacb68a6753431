package nats

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// keyHeader is in base64, since a header is a line of text.
	keyHeader = "Brokerlab-Key"
	// serverPrefix starts the headers that give the server orders.
	serverPrefix = "Nats-"
)

func (d *driver) encode(m client.Message) (*nats.Msg, error) {
	if m.Destination < 0 || int(m.Destination) >= len(d.spec.Destinations) {
		return nil, fmt.Errorf("there is no destination %d", m.Destination)
	}
	out := &nats.Msg{Subject: d.spec.Destinations[m.Destination], Data: m.Value}
	if m.Key != nil {
		addHeader(out, keyHeader, base64.StdEncoding.EncodeToString(m.Key))
	}
	for _, h := range m.Headers {
		value := string(h.Value)
		if strings.HasPrefix(h.Key, serverPrefix) || h.Key == keyHeader || strings.ContainsAny(value, "\r\n") || value != strings.TrimSpace(value) {
			return nil, unsupported.Errorf("the header %.40q is reserved, or its value is not one trimmed line of text", h.Key)
		}
		addHeader(out, h.Key, value)
	}
	return out, nil
}

func addHeader(m *nats.Msg, key, value string) {
	if m.Header == nil {
		m.Header = nats.Header{}
	}
	m.Header.Add(key, value)
}

func decode(header nats.Header, value []byte, destination int32) client.Delivery {
	d := client.Delivery{Value: value, At: history.Position{Topic: destination, Offset: history.NoOffset}}
	for key, values := range header {
		if key == keyHeader {
			// A key that is not ours stays as far as it could be read.
			d.Key, _ = base64.StdEncoding.DecodeString(values[0])
		} else if !strings.HasPrefix(key, serverPrefix) {
			for _, v := range values {
				d.Headers = append(d.Headers, client.Header{Key: key, Value: []byte(v)})
			}
		}
	}
	slices.SortStableFunc(d.Headers, func(a, b client.Header) int { return strings.Compare(a.Key, b.Key) })
	return d
}

// withoutOrders copies the headers that are the sender's own.
func withoutOrders(header nats.Header) nats.Header {
	own := maps.Clone(header)
	maps.DeleteFunc(own, func(key string, _ []string) bool { return strings.HasPrefix(key, serverPrefix) })
	return own
}
