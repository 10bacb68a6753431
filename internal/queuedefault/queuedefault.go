// Package queuedefault owns what the driver contract means by a queue's zero settings.
// The checks of a queue are sound only while the generator and every driver agree on them.
package queuedefault

import "time"

// The defaults of client.Queue.
const (
	Prefetch = 256
	AckWait  = 10 * time.Second
)
