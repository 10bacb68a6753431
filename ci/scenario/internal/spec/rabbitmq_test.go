package spec

import (
	"strings"
	"testing"
)

const rabbitClass = "driverClass: a.RabbitMqBenchmarkDriver\n"

func TestARabbitMQDriverFile(t *testing.T) {
	t.Chdir(t.TempDir())
	s, warnings, err := input{driver: rabbitClass + "producerCreationDelay: 100\namqpUris: [amqp://one/v, 'amqp://two:1/v']\nqueueType: STREAM\nmessagePersistence: true"}.load(t)
	if err != nil || len(warnings) == 0 {
		t.Fatal(warnings, err)
	}
	checkMessage(t, warnings[0], "d.yaml:2: producerCreationDelay: is ignored")
	checkEqual(t, []string{s.Target.URL, s.Workload.Pattern}, []string{"amqp://one:5672,two:1/v", Log})
	checkEqual(t, s.Workload.TopicSettings, map[string]string{"queue-type": "stream", "persistent": "true"})

	for uris, want := range map[string]string{
		"amqp://one":                   "expected a list",
		"[amqp://one/a, amqp://two/b]": "same virtual host",
		"['me:hunter2']":               "expected a URL",
	} {
		if _, _, err := (input{driver: rabbitClass + "amqpUris: " + uris}).load(t); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", uris, err, want)
		}
	}
}

func TestRabbitMQLowersOnlyARateThatTheUserDidNotWrite(t *testing.T) {
	t.Chdir(t.TempDir())
	for in, lowered := range map[input]bool{
		{set: "target=rabbitmq"}:                                  true,
		{scenario: "target: rabbitmq"}:                            true,
		{set: "target=nats"}:                                      false,
		{set: "target=rabbitmq workload.rate=20000"}:              false,
		{scenario: "target: rabbitmq\nworkload: {rate: 20000}\n"}: false,
	} {
		s, warnings, err := in.load(t)
		if err != nil || (s.Workload.Rate == rabbitRate) != lowered || (len(warnings) == 1) != lowered {
			t.Errorf("%+v gives %q and %+v (%v)", in, warnings, s, err)
		}
	}
}

func TestQuorumFailoverKeepsWhatItExpects(t *testing.T) {
	s := loadBuiltin(t, "quorum-failover")
	if !s.Outcome.Listed() || s.Workload.Replicas != 3 {
		t.Errorf("got %+v with %d replicas", s.Outcome, s.Workload.Replicas)
	}
}
