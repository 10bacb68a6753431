package login

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func TestNoSecretIsShown(t *testing.T) {
	for _, argument := range []string{
		"target.password=hunter2", "target.password =$hunter2", "svc --password hunter2", "--app=svc -token hunter2",
		"application.env.SECRET_KEY=hunter2", "MYSQL_PWD=hunter2", "amqp://u:hunter2@h", "postgres://h/db?password=hunter2",
	} {
		if got := Shown(argument); strings.Contains(got, "hunter2") {
			t.Errorf("%q is shown as %q", argument, got)
		}
	}
}

func TestACommandStaysOne(t *testing.T) {
	for line, want := range map[string]string{
		"svc --token=$TOKEN --password ${P} --in $IN":      "",
		"svc --broker kafka://h:9092 --notify ops@example": "",
		"svc --broker 'amqp://u:a b@h' -v":                 "svc --broker 'amqp://u@h' -v",
		"svc --token=$T --password hunter2 -v":             "svc --token=$T --password [secret]",
		"sh -c 'API_KEY=hunter2 svc'":                      "sh -c 'API_KEY=[secret]'",
	} {
		if got := ShownCommand(line); got != cmp.Or(want, line) {
			t.Errorf("%q is shown as %q", line, got)
		}
	}
}

func TestSecretsInsideAValueAreFound(t *testing.T) {
	for name, value := range map[string]string{"PRIVATE_KEY": "first\nhunter2\n", "A": "postgres://u:hunter2@h", "B": "postgres://h/db?password=hunter2&x=1"} {
		if !slices.Contains(SecretsIn(name, value), "hunter2") {
			t.Errorf("not in %s", name)
		}
	}
}
