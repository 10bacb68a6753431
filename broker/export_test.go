package broker

import "context"

// CatchUp returns once every node has the changes to the metadata that were committed before the call.
func (b *Broker) CatchUp(ctx context.Context) error {
	for _, n := range b.crew.nodes {
		if err := n.CatchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Replicated returns the record bytes that the broker's nodes have sent to followers, by each path.
func (b *Broker) Replicated() (sendfile, copied int64) {
	for _, n := range b.crew.nodes {
		sendfile += n.Replicated().Sendfile.Load()
		copied += n.Replicated().Copied.Load()
	}
	return sendfile, copied
}
