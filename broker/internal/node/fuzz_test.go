package node

import (
	"encoding/binary"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// lastPanic is a log that keeps the latest line to report a panic.
type lastPanic struct{ atomic.Pointer[string] }

func (l *lastPanic) Write(line []byte) (int, error) {
	if text := string(line); strings.Contains(text, "panic while serving") {
		l.Store(&text)
	}
	return len(line), nil
}

// No frame makes a node panic or hang.
func FuzzFrames(f *testing.F) {
	var log lastPanic
	n := startLogging(f, vfs.NewMem(), configs{"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1"}, &log)
	c := n.dial()
	topic := c.create(1, nil)
	for _, kind := range []int8{0, 1} {
		ask[kmsg.Response](c, &kmsg.FindCoordinatorRequest{Version: 1, CoordinatorKey: "k", CoordinatorType: kind})
	}
	samples := sampleRequests(topic)
	for _, api := range ask[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{}).ApiKeys {
		for _, version := range []int16{api.MinVersion, (api.MinVersion + api.MaxVersion) / 2, api.MaxVersion} {
			req := samples(api.ApiKey)
			req.SetVersion(version)
			f.Add(frame(req, 0)[4:])
		}
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		sendAndHangUp(t, n.addr, append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...))
		if line := log.Swap(nil); line != nil {
			t.Fatal(*line)
		}
	})
}
