package spec

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/login"
)

func loadText(t *testing.T, text string) (Scenario, error) {
	path := filepath.Join(t.TempDir(), "mine.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, _, err := Load(Source{Scenario: path})
	return s, err
}

func TestGuestsAndApplicationsAreSavedWithoutSecretsAndLoadAgain(t *testing.T) {
	t.Setenv(login.PasswordVariable, "hunter2")
	for _, text := range []string{
		"target: kafka+tls://me:hunter2@a\nguest: {destinations: [a, b], group: g}\nceiling: {rate: 100, bytes: 1GiB}",
		"target: {url: 'amqp://a', user: me, password: hunter2}\nguest: {prefix: team.}\nworkload: {rate: max}\nceiling: {waived: yes}",
		"target: nats://hunter2@a",
		"application: {command: [my app, --in=$BROKERLAB_INPUT], kills: 2, id: 'header:x', env: {A: b}}\nworkload: {delivery: exactly-once}",
		"target: rabbitmq\napplication: {command: app, output: file, id: key}",
	} {
		s, err := loadText(t, text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		saved := string(s.YAML())
		if again, err := loadText(t, saved); err != nil || !reflect.DeepEqual(again, s) || strings.Contains(saved, "hunter2") {
			t.Errorf("%s\ngives %v, and\n%+v\nfor\n%+v", saved, err, again, s)
		}
	}
}

func TestRefusalsOfGuestsAndApplications(t *testing.T) {
	t.Setenv(login.PasswordVariable, "")
	const url, app = "target: kafka://a\n", "application: {command: app}\n"
	for text, want := range map[string]string{
		url + "workload: {rate: max}":                                   "--max-rate or --max-bytes, or pass --no-ceiling",
		url + "workload: {rate: search}":                                "--no-ceiling",
		"workload: {rate: 101}\nceiling: {rate: 100}":                   "101 is above the ceiling of 100",
		"ceiling: {bytes: 1MiB}":                                        "above this ceiling",
		"guest: {destinations: a}":                                      "a launched cluster has nothing yet",
		url + "guest: {destinations: a}\nworkload: {partitions: 3}":     "are left as they are",
		url + "guest: {destinations: a}\nworkload: {pattern: pipeline}": "need topics of their own",
		"target: kafka://me@a":                                          "the user me has no password",
		"target: {url: 'kafka://a', user: me, password_env: hunter2}":   "is not set",
		"target: {system: kafka, user: me}":                             "applies only to a URL",
		"application: {instances: 2}":                                   "needs application.command",
		"application: {command: a | b}":                                 "needs a shell",
		app + "workload: {consumers: 2}":                                "does its own consuming",
		app + "workload: {rate: max}":                                   "needs a rate",
		app + "faults: [{at: 1s, do: crash-consumer}]":                  "an application takes kill-instance",
		"faults: [{at: 1s, do: kill-instance}]":                         "needs application.command",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}
