package brokertest

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// BenchmarkFirstWrite times three nodes from nothing to an acknowledged acks=all write.
func BenchmarkFirstWrite(b *testing.B) {
	times := map[string][]time.Duration{}
	for b.Loop() {
		began := time.Now()
		reached := func(stage string) { times[stage] = append(times[stage], time.Since(began)) }
		c, err := Launch(b.Context())
		must(b, err)
		b.Cleanup(func() { must(b, c.Close()) })
		reached("serving")
		must(b, c.CreateTopic(b.Context(), topic, 1, nil))
		reached("topic")
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.DefaultProduceTopic(topic))
		must(b, err)
		err = client.ProduceSync(b.Context(), kgo.StringRecord("first")).FirstErr()
		reached("acked")
		b.StopTimer()
		client.Close()
		must(b, err)
		must(b, c.Close())
		b.StartTimer()
	}
	for stage, all := range times {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, stage+"-p50-ms")
		b.ReportMetric(all[len(all)-1].Seconds()*1000, stage+"-max-ms")
	}
}
