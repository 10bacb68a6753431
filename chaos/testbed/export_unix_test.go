//go:build unix

package testbed

import "syscall"

func (c *Cluster) mustNode(name string) *member {
	n, err := c.node(name)
	if err != nil {
		panic(err)
	}
	return n
}

// Signal signals a running node's process.
func (c *Cluster) Signal(node string, signal syscall.Signal) error {
	return c.processOf(c.mustNode(node)).life.(*group).cmd.Process.Signal(signal)
}

// DirOf returns a node's data folder.
func (c *Cluster) DirOf(node string) string { return c.mustNode(node).dir }

// UncleanExit describes how a node ended, unless that was with exit code 0.
func (c *Cluster) UncleanExit(node string) error {
	p := c.processOf(c.mustNode(node))
	if <-p.exited; p.succeeded {
		return nil
	}
	return p.exit
}
