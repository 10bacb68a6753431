package history

import (
	"fmt"
	"slices"
	"strings"
)

func nameOf[T ~uint8](names []string, what string, value T) string {
	if int(value) >= len(names) || names[value] == "" {
		return fmt.Sprintf("%s %d", what, uint8(value))
	}
	return names[value]
}

func parseName[T ~uint8](names []string, what, name string, into *T) error {
	i := slices.Index(names, strings.ToLower(name))
	if i < 0 || name == "" {
		return fmt.Errorf("unknown %s %q; use one of: %s", what, name, strings.TrimPrefix(strings.Join(names, ", "), ", "))
	}
	*into = T(i)
	return nil
}
