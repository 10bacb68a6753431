package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brokerlab/brokerlab/chaos/testbed/internal/containers"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/manifest"
)

// footprint is what one run holds on the machine, besides its members.
type footprint struct {
	manifest *manifest.Manifest
	dataDir  string
	ports
}

// newFootprint first clears what killed runs have left, whose room this one may need.
func newFootprint(ctx context.Context, parent string) (*footprint, error) {
	dir, err := manifest.Dir()
	if err != nil {
		return nil, err
	}
	manifest.Sweep(ctx, dir, containers.Clear)
	f := &footprint{}
	if f.manifest, err = manifest.Create(dir); err != nil {
		return nil, err
	}
	if f.dataDir, err = f.manifest.MakeFolder(parent); err != nil {
		f.manifest.Close(true)
		return nil, err
	}
	return f, nil
}

// clear takes the outcome of ending the members. After any failure, the next run tries again.
func (f *footprint) clear(ended error) error {
	f.release()
	if err := os.RemoveAll(f.dataDir); err != nil {
		ended = errors.Join(ended, fmt.Errorf("deleting the nodes' data: %w", err))
	}
	f.manifest.Close(ended == nil)
	return ended
}
