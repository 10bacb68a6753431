package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// formatVersion covers every file in the data folder.
const formatVersion = 1

// The entries of a data folder.
const (
	identityName = "brokerlab.json"
	lockName     = "brokerlab.lock"
	metadataName = "metadata.journal"
	logsName     = "logs"
)

type identity struct {
	Format int   `json:"format"`
	NodeID int32 `json:"node_id"`
}

// claimFolder locks a folder that is this node's or empty, and prepares it.
func claimFolder(disk vfs.FS, nodeID int32) (io.Closer, error) {
	// Before the lock, so that somebody else's folder is left without a trace.
	if err := checkOursOrEmpty(disk); err != nil {
		return nil, err
	}
	lock, err := disk.Lock(lockName)
	if errors.Is(err, vfs.ErrLocked) {
		return nil, errors.New("it is locked by another running broker")
	}
	if err != nil {
		return nil, err
	}
	if err := prepareFolder(disk, nodeID); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}

func checkOursOrEmpty(disk vfs.FS) error {
	names, err := disk.List(".")
	if err != nil || slices.Contains(names, identityName) {
		return err
	}
	for _, name := range names {
		// An interrupted first start leaves the first two, and a fresh volume has the third.
		if name != lockName && name != identityName+vfs.TempSuffix && name != "lost+found" {
			return fmt.Errorf("it is not empty (it holds %q) and is not a brokerlab data folder; choose an empty one", name)
		}
	}
	return nil
}

func prepareFolder(disk vfs.FS, nodeID int32) error {
	data, err := vfs.ReadFile(disk, identityName)
	if errors.Is(err, fs.ErrNotExist) {
		if data, err = json.Marshal(identity{formatVersion, nodeID}); err == nil {
			err = vfs.Replace(disk, identityName, append(data, '\n'))
		}
	}
	if err != nil {
		return err
	}
	var found identity
	switch err := json.Unmarshal(data, &found); {
	case found.Format > formatVersion:
		return fmt.Errorf("it has format %d, which is newer than this broker's format %d; use a newer brokerlab", found.Format, formatVersion)
	case err != nil || found.Format < 1:
		return fmt.Errorf("%s is damaged", identityName)
	case found.NodeID != nodeID:
		return fmt.Errorf("it belongs to node %d, and this is node %d", found.NodeID, nodeID)
	}
	if err := disk.Mkdir(logsName); err != nil {
		return err
	}
	return disk.SyncDir(".")
}
