package nats

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyARefusalThatWillPassIsTriedAgain(t *testing.T) {
	for description, wantTries := range map[string]int{
		"no suitable peers for placement, peer offline":         2,
		"no suitable peers for placement, insufficient storage": 1,
	} {
		tries := 0
		err := persist(t.Context(), func(context.Context) error {
			if tries++; tries == 1 {
				return &jetstream.APIError{ErrorCode: codeNoPeers, Description: description}
			}
			return nil
		})
		if tries != wantTries || (err == nil) != (wantTries == 2) {
			t.Errorf("%q is tried %d times, and gives %v", description, tries, err)
		}
	}
}
