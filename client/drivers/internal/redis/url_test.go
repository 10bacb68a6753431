package redis

import (
	"reflect"
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]endpoint{
		"redis://one":                     {form: alone, seeds: []string{"one:6379"}},
		"redis://[::1]/2":                 {form: alone, seeds: []string{"[::1]:6379"}, login: login{database: 2}},
		"redis+sentinel://one,two:1/main": {form: sentinel, seeds: []string{"one:26379", "two:1"}, service: "main"},
		"redis+cluster://one:7000,two":    {form: cluster, seeds: []string{"one:7000", "two:6379"}},
	} {
		if got, err := parseURL(url); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v (%v)", url, got, err)
		}
	}
}

func TestABadURLIsRefused(t *testing.T) {
	for url, want := range map[string]string{
		"redis://one,two":              "with one host",
		"redis://one/x":                "NUMBER",
		"redis://":                     "lacks a host",
		"redis://one?password=hunter2": "options",
		"redis+sentinel://one":         "name for the primary",
		"redis+cluster://one/1":        "only one database",
	} {
		if _, err := parseURL(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
