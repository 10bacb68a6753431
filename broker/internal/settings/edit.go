package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Edit is one change to a topic's own configs.
type Edit struct {
	Op          kmsg.IncrementalAlterConfigOp
	Name, Value string
}

// ApplyEdit changes a topic's overrides. Whether the values are legal is for ForTopic to say.
func (n *Node) ApplyEdit(overrides map[string]string, edit Edit) error {
	s, err := topicSetting(edit.Name)
	if err != nil {
		return err
	}
	given := strings.TrimSpace(edit.Value)
	switch {
	case edit.Op == kmsg.IncrementalAlterConfigOpSet:
		overrides[s.topic] = given
	case edit.Op == kmsg.IncrementalAlterConfigOpDelete:
		delete(overrides, s.topic)
	case s.value.kind != list:
		return fmt.Errorf("topic config %s is not a list, so nothing can be appended to it or subtracted from it", s.topic)
	case len(given) > maxValueBytes:
		return tooLong(s.topic)
	default:
		parts := splitList(n.topicLayers(overrides, s)[0].Value)
		for _, part := range splitList(given) {
			if edit.Op == kmsg.IncrementalAlterConfigOpSubtract {
				parts = slices.DeleteFunc(parts, func(old string) bool { return old == part })
			} else if !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
		overrides[s.topic] = strings.Join(parts, ",")
	}
	return nil
}
