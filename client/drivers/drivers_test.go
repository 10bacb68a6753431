package drivers

import (
	"strings"
	"testing"
)

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"redis://:hunter2@127.0.0.1,127.0.0.2": "with one host",
		"redis://:hunter2@":                    "lacks a host",
		"redis://:hunter2%@127.0.0.1":          "write it as %25",
		"redis+sentinel://:hunter2@127.0.0.1":  "name for the primary",
		"pigeon://me:hunter2@127.0.0.1":        "no driver",
	} {
		if _, err := Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
