package broker

// Replicated returns the record bytes that the broker's nodes have sent to followers, by each path.
func (b *Broker) Replicated() (sendfile, copied int64) {
	for _, n := range b.nodes {
		sendfile += n.Replicated().Sendfile.Load()
		copied += n.Replicated().Copied.Load()
	}
	return sendfile, copied
}
