package scenario

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestARunOnATargetFile(t *testing.T) {
	t.Setenv("BROKERLAB", testenv.Binary(t))
	r := mustRun(t, quick(t, "target=../../examples/targets/serve.yaml", "target.settings.fetch.path=portable"), result.Pass)
	if !r.Target.Launched || r.Messages.ReadBack != 2000 || !slices.Contains(r.Settings, result.Setting{Group: "broker", Name: "fetch.path", Value: "portable"}) {
		t.Errorf("got %+v, %+v and %+v", r.Target, r.Messages, r.Settings)
	}
}

func TestARunOnApacheKafka(t *testing.T) {
	testenv.NeedKafka(t)
	r := mustRun(t, quick(t, "target=kafka"), result.Pass)
	if r.Messages.ReadBack != 2000 || !slices.ContainsFunc(r.Versions, func(v result.Version) bool { return v.Name == "Apache Kafka" }) {
		t.Errorf("got %+v and %+v", r.Messages, r.Versions)
	}
}
