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
	identityName   = "brokerlab.json"
	lockName       = "brokerlab.lock"
	metadataName   = "metadata"
	watermarksName = "watermarks.json"
	logsName       = "logs"
)

type identity struct {
	Format int   `json:"format"`
	NodeID int32 `json:"node_id"`
	// ClusterID is empty until the node has joined a cluster, which is before it has any log.
	ClusterID string `json:"cluster_id,omitempty"`
}

func (i identity) save(disk vfs.FS) error {
	data, err := json.Marshal(i)
	if err != nil {
		return err
	}
	return vfs.Replace(disk, identityName, append(data, '\n'))
}

// folder is a data folder that this process has locked.
type folder struct {
	io.Closer
	disk     vfs.FS
	identity identity
}

// bind ties the folder to a cluster for good. Without it, a folder that had
// lost its metadata could join another cluster, and drop every log as belonging to no topic.
func (f *folder) bind(clusterID string) error {
	switch f.identity.ClusterID {
	case clusterID:
		return nil
	case "":
		f.identity.ClusterID = clusterID
		return f.identity.save(f.disk)
	default:
		return fmt.Errorf("it belongs to cluster %s, and this is cluster %s", f.identity.ClusterID, clusterID)
	}
}

// checkMetadata keeps a node that is alone from forming a new cluster over its logs.
func (f *folder) checkMetadata() error {
	metadata, err := f.disk.List(metadataName)
	if err != nil || len(metadata) > 0 {
		return err
	}
	logs, err := f.disk.List(logsName)
	if err == nil && (len(logs) > 0 || f.identity.ClusterID != "") {
		return fmt.Errorf("it has been in use, but the %s folder is missing or empty", metadataName)
	}
	return err
}

// claimFolder locks a folder that is this node's or empty, and prepares it.
func claimFolder(disk vfs.FS, nodeID int32) (*folder, error) {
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
	f := &folder{Closer: lock, disk: disk}
	if err := f.prepare(nodeID); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return f, nil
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

func (f *folder) prepare(nodeID int32) error {
	data, err := vfs.ReadFile(f.disk, identityName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.identity = identity{Format: formatVersion, NodeID: nodeID}
		err = f.identity.save(f.disk)
	case err == nil:
		err = f.readIdentity(data, nodeID)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(f.disk.Mkdir(logsName), f.disk.Mkdir(metadataName)); err != nil {
		return err
	}
	return f.disk.SyncDir(".")
}

func (f *folder) readIdentity(data []byte, nodeID int32) error {
	switch err := json.Unmarshal(data, &f.identity); {
	case f.identity.Format > formatVersion:
		return fmt.Errorf("it has format %d, which is newer than this broker's format %d; use a newer brokerlab", f.identity.Format, formatVersion)
	case err != nil || f.identity.Format < 1:
		return fmt.Errorf("%s is damaged", identityName)
	case f.identity.NodeID != nodeID:
		return fmt.Errorf("it belongs to node %d, and this is node %d", f.identity.NodeID, nodeID)
	}
	return nil
}
