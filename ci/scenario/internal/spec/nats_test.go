package spec

import (
	"strings"
	"testing"
)

func TestANATSDriverFile(t *testing.T) {
	t.Chdir(t.TempDir())
	const class = "driverClass: a.NatsBenchmarkDriver\n"
	s, warnings, err := input{driver: class + "maxBytes: 1000\nnatsHostUrl: one:1,two\nreplicationFactor: 2\nstorageType: Memory"}.load(t)
	if err != nil || len(warnings) != 1 {
		t.Fatal(warnings, err)
	}
	checkMessage(t, warnings[0], "d.yaml:2: maxBytes: is ignored")
	checkEqual(t, []string{s.Target.URL, s.Workload.Pattern, s.Workload.TopicSettings["storage"]}, []string{"nats://one:1,two:4222", Queue, "memory"})
	checkEqual(t, s.Workload.Replicas, 2)

	s, _, err = input{driver: class + "natsHostUrl: me:hunter2@one"}.load(t)
	if err != nil || s.Target.Login.Password != "hunter2" || strings.Contains(string(s.YAML()), "hunter2") {
		t.Errorf("a password gives %v", err)
	}
}
