package client

import "context"

// Bundler is a Driver without Transactions whose system can still hold sends
// back until they are committed together.
type Bundler interface {
	// Bundle sends messages for one destination in the system's own kind of
	// transaction. Once they are with the system it calls commit, and gives the
	// transaction up if that returns false. It needs Spec.Bundles.
	Bundle(ctx context.Context, messages []Message, commit func() bool) error
}
