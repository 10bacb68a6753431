package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Equal fails the case unless got is what Kafka answers.
func Equal[T comparable](c *C, about string, got, kafka T) {
	if got != kafka {
		c.Fail(about, show(kafka), show(got))
	}
}

// EqualList is Equal for lists. An empty list equals a nil one.
func EqualList[T comparable](c *C, about string, got, kafka []T) {
	if !slices.Equal(got, kafka) {
		c.Fail(about, show(kafka), show(got))
	}
}

// That fails the case unless holds is true. Kafka describes what would make it so, as in "above 0".
func That[T any](c *C, about string, got T, holds bool, kafka string) {
	if !holds {
		c.Fail(about, kafka, show(got))
	}
}

// One returns the only element of a list.
func One[T any](c *C, about string, list []T) T {
	Equal(c, "the number of "+about, len(list), 1)
	return list[0]
}

// OK fails the case unless the error code is none.
func (c *C) OK(code int16) { c.Code(code, nil) }

// Code fails the case unless the error code is one that Kafka may answer. Nil stands for none.
func (c *C) Code(code int16, kafka ...*kerr.Error) {
	var names []string
	for _, err := range kafka {
		var allowed int16
		if err != nil {
			allowed = err.Code
		}
		if code == allowed {
			return
		}
		names = append(names, codeName(allowed))
	}
	c.Fail("the error code", strings.Join(names, " or "), codeName(code))
}

func codeName(code int16) string {
	if code == 0 {
		return "NONE (0)"
	}
	if err := kerr.TypedErrorForCode(code); err.Code == code {
		return fmt.Sprintf("%s (%d)", err.Message, code)
	}
	return fmt.Sprintf("an unknown code (%d)", code)
}
