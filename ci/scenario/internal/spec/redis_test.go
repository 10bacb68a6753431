package spec

import "testing"

func TestARedisDriverFile(t *testing.T) {
	t.Chdir(t.TempDir())
	s, warnings, err := input{driver: "driverClass: a.RedisBenchmarkDriver\nredisHost: '::1'\nredisPort: 7000\njedisPoolMaxIdle: 8"}.load(t)
	if err != nil || len(warnings) != 1 {
		t.Fatal(warnings, err)
	}
	checkMessage(t, warnings[0], "d.yaml:4: jedisPoolMaxIdle: is ignored")
	checkEqual(t, []string{s.Target.URL, s.Workload.Acks}, []string{"redis://[::1]:7000", "1"})
}

func TestRedisGetsEnoughNodesToFailOver(t *testing.T) {
	for set, want := range map[string]int{"target=redis": 1, "target=redis-sentinel": 3, "target=redis-cluster": 2, "target=redis-cluster target.nodes=1": 1} {
		checkEqual(t, input{set: set}.mustLoad(t).Target.Nodes, want)
	}
}

func TestABuiltinKeepsItsOutcomeOnlyOnItsOwnProtocol(t *testing.T) {
	for _, c := range []struct {
		scenario, target string
		keeps            bool
	}{
		{"sentinel-loss", "redis-sentinel", true},
		{"sentinel-loss", "reference", false},
		{"acks-1-loss", "kafka", true},
		{"acks-1-loss", "redis-sentinel", false},
	} {
		s, _, err := Load(Source{Scenario: c.scenario, Overrides: []Override{{Key: "target", Value: c.target}}})
		if err != nil || (len(s.Outcome.Anomalies) > 0) != c.keeps {
			t.Errorf("%s on %s: got %+v (%v)", c.scenario, c.target, s.Outcome, err)
		}
	}
}
