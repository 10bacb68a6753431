package settings

import (
	"fmt"
	"math"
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
