// Package kafkanames owns the names by which users mean Kafka's requests.
package kafkanames

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Request finds a request by its name, in any letter case, with or without separators.
func Request(name string) (kmsg.Key, error) {
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if key.Request() != nil && strings.EqualFold(key.Name(), separators.Replace(name)) {
			return key, nil
		}
	}
	return 0, fmt.Errorf("the Kafka protocol has no request %q; some that it has are Produce, Fetch, OffsetCommit and EndTxn", name)
}
