//go:build !linux

package netns

import "errors"

var errNotLinux = errors.New("only Linux has network namespaces")

// New fails on this system.
func New() (*Namespace, error) { return nil, errNotLinux }

// Of fails on this system.
func Of(int) (*Namespace, error) { return nil, errNotLinux }

func (n *Namespace) visit(func() error) error { return errNotLinux }
