package brokertest

import (
	"context"
	"fmt"
)

// Block cuts the link from one node to another, or with blocked false restores
// it. While it is cut, what from sends is held back without any error, and
// neither node can open a new connection to the other. For a full cut, block
// both directions. A cut outlasts restarts, and never affects clients.
func (c *Cluster) Block(_ context.Context, from, to string, blocked bool) error {
	sender, err := c.member(from)
	if err != nil {
		return err
	}
	receiver, err := c.member(to)
	if err != nil {
		return err
	}
	if sender == receiver {
		return fmt.Errorf("node %s has no link to itself", from)
	}
	c.logger.Info("brokertest: changing a link", "from", sender.id, "to", receiver.id, "blocked", blocked)
	c.network.setBlocked(blocked, link{sender.id, receiver.id})
	return nil
}

// Isolate cuts every link between a node and the others, in both directions.
// Clients still reach it: an isolated leader goes on accepting writes with
// acks=1, which are lost once another node has taken over.
func (c *Cluster) Isolate(_ context.Context, node string) error {
	m, err := c.member(node)
	if err != nil {
		return err
	}
	c.logger.Info("brokertest: isolating", "node", m.id)
	c.network.setBlocked(true, c.linksOf(m)...)
	return nil
}

// Heal restores every link. It starts no node, and waits for nothing; see [Cluster.Settle].
func (c *Cluster) Heal(context.Context) error {
	if c.open.Err() != nil {
		return errClosed
	}
	var all []link
	for _, m := range c.members {
		all = append(all, c.linksOf(m)...)
	}
	c.logger.Info("brokertest: healing every link")
	c.network.setBlocked(false, all...)
	return nil
}

func (c *Cluster) linksOf(m *member) (links []link) {
	for _, other := range c.members {
		if other != m {
			links = append(links, link{m.id, other.id}, link{other.id, m.id})
		}
	}
	return links
}
