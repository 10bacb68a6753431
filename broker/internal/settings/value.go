package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	boolean = kmsg.ConfigTypeBoolean
	text    = kmsg.ConfigTypeString
	list    = kmsg.ConfigTypeList
)

// value knows a setting's type and how to store it in a Node.
type value struct {
	kind kmsg.ConfigType
	set  func(n *Node, given string) error
}

func integer(least int64, field func(*Node) *int64) value {
	return number(kmsg.ConfigTypeInt, least, math.MaxInt32, field)
}

func long(least int64, field func(*Node) *int64) value {
	return number(kmsg.ConfigTypeLong, least, math.MaxInt64, field)
}

func number(kind kmsg.ConfigType, least, most int64, field func(*Node) *int64) value {
	return value{kind, func(n *Node, given string) error {
		parsed, err := strconv.ParseInt(given, 10, 64)
		if err != nil || parsed < least || parsed > most {
			return fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		*field(n) = parsed
		return nil
	}}
}

func ratio(field func(*Node) *float64) value {
	return value{kmsg.ConfigTypeDouble, func(n *Node, given string) error {
		parsed, err := strconv.ParseFloat(given, 64)
		if err != nil || math.IsNaN(parsed) || parsed < 0 || parsed > 1 {
			return errors.New("want a number from 0 to 1")
		}
		*field(n) = parsed
		return nil
	}}
}

func oneOf(choices []string, choose func(n *Node, index int)) value {
	return value{text, func(n *Node, given string) error {
		i := slices.Index(choices, given)
		if i < 0 {
			return fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		choose(n, i)
		return nil
	}}
}

func cleanupPolicy() value {
	return value{list, func(n *Node, given string) error {
		parts := splitList(given)
		if slices.ContainsFunc(parts, func(part string) bool { return part != "delete" && part != "compact" }) {
			return errors.New("want delete, compact, or both with a comma between")
		}
		n.TopicDefaults.Delete, n.TopicDefaults.Compact = slices.Contains(parts, "delete"), slices.Contains(parts, "compact")
		return nil
	}}
}

func splitList(given string) []string {
	if given == "" {
		return nil
	}
	parts := strings.Split(given, ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return parts
}

func flag(field func(*Node) *bool) value { return either(boolean, "true", "false", field) }

func either(kind kmsg.ConfigType, on, off string, field func(*Node) *bool) value {
	return value{kind, func(n *Node, given string) error {
		given = normalize(kind, given)
		if given != on && given != off {
			return fmt.Errorf("want %s or %s", on, off)
		}
		*field(n) = given == on
		return nil
	}}
}

// only is a setting of Kafka's of which this broker implements one value.
func only(kind kmsg.ConfigType, supported string) value {
	return value{kind, func(_ *Node, given string) error {
		if normalize(kind, given) != supported {
			return fmt.Errorf("this broker supports only %s", supported)
		}
		return nil
	}}
}

// normalize folds the case of booleans, as Kafka does.
func normalize(kind kmsg.ConfigType, given string) string {
	if kind == boolean {
		return strings.ToLower(given)
	}
	return given
}
