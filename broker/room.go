package broker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

var errStoppedFull = errors.New("it stopped while its disk was full")

const (
	// enoughRoomBytes is written to find out whether a full disk has room again. That also sees quotas.
	enoughRoomBytes = 4 << 20
	roomProbeName   = "room" + vfs.TempSuffix
	roomProbeEvery  = time.Second
)

// restartWithRoom brings back what a full disk took out of service, by the recovery
// that follows a crash. What still works is served until then. If ctx ends, it
// may leave the broker without a crew.
func (b *Broker) restartWithRoom(ctx context.Context) error {
	b.logger.Error("the disk is full; the broker starts again by itself once it has room", "needed_bytes", enoughRoomBytes)
	b.monitoring.watch(nil)
	for {
		if !b.awaitRoom(ctx) {
			if b.crew == nil {
				return nil
			}
			return cmp.Or(b.stop(), errStoppedFull)
		}
		if b.crew != nil {
			_ = b.crew.close() // with the error that is known
			b.crew = nil
		}
		b.logger.Info("the disk has room again")
		err := b.restart(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Close has ended the start.
		}
		if !vfs.IsFull(err) {
			return err
		}
	}
}

func (b *Broker) awaitRoom(ctx context.Context) bool {
	probe := make([]byte, enoughRoomBytes)
	for peer.Pause(ctx, roomProbeEvery) {
		var err error
		for _, disk := range b.probed {
			err = errors.Join(err, vfs.WriteFile(disk, roomProbeName, probe))
			_ = disk.Remove(roomProbeName) // It may not have been made.
		}
		if err == nil && !b.kill.isThrown() {
			return true
		}
	}
	return false
}
