package reports_test

import (
	"encoding/xml"
	"maps"
	"testing"
)

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string  `xml:"name,attr"`
		Failure *string `xml:"failure"`
		Error   *string `xml:"error"`
		Skipped *string `xml:"skipped"`
	} `xml:"testsuite>testcase"`
}

func parseJUnit(t *testing.T, text string) junitFile {
	t.Helper()
	var file junitFile
	if err := xml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestJUnitIsGreenOnlyForAPass(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"passing":      {"pass": 11},
		"flat-out":     {"pass": 11},
		"failing":      {"pass": 9, "failure": 3},
		"inconclusive": {"error": 1, "skipped": 10},
		"interrupted":  {"error": 1},
	} {
		t.Run(name, func(t *testing.T) {
			file := parseJUnit(t, render(t, fixtures[name]()).junit)
			got := map[string]int{}
			for _, c := range file.Cases {
				switch {
				case c.Failure != nil:
					got["failure"]++
				case c.Error != nil:
					got["error"]++
				case c.Skipped != nil:
					got["skipped"]++
				default:
					got["pass"]++
				}
			}
			if !maps.Equal(got, want) {
				t.Errorf("cases are %v, want %v", got, want)
			}
			if file.Tests != len(file.Cases) || file.Failures != got["failure"] || file.Errors != got["error"] {
				t.Errorf("totals say %d tests, %d failures and %d errors, but cases are %v", file.Tests, file.Failures, file.Errors, got)
			}
		})
	}
}
