package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	// layoutName marks the folder of a local cluster. The sub-folders cannot
	// tell the number of nodes, since one may have been deleted to catch up afresh.
	layoutName   = "brokerlab-cluster.json"
	layoutFormat = 1
	// nodeMarkName marks the folder of one node.
	nodeMarkName = "brokerlab.json"
)

type layout struct {
	Format int `json:"format"`
	Nodes  int `json:"nodes"`
}

// folderFor returns the folder to use, and a function that removes it if it is temporary.
func folderFor(configured string) (dir string, remove func() error, err error) {
	if configured != "" {
		return configured, func() error { return nil }, nil
	}
	dir, err = os.MkdirTemp("", "brokerlab-data-")
	return dir, func() error { return os.RemoveAll(dir) }, err
}

// nodeFolders returns the folder of each node: root itself for a single one.
func nodeFolders(root string, nodes int) ([]string, error) {
	disk, err := vfs.OpenDisk(root)
	if err != nil {
		return nil, err
	}
	made, err := readLayout(disk)
	switch {
	case err == nil && made.Nodes != nodes:
		return nil, fmt.Errorf("it holds a local cluster of %d nodes, not %d, and the number cannot be changed; start %[1]d nodes, or choose another folder", made.Nodes, nodes)
	case errors.Is(err, fs.ErrNotExist) && nodes == 1:
		return []string{root}, nil
	case errors.Is(err, fs.ErrNotExist):
		err = claimForCluster(disk, nodes)
	}
	if err != nil {
		return nil, err
	}
	var dirs []string
	for id := 1; id <= nodes; id++ {
		name := fmt.Sprintf("node-%d", id)
		if err := disk.Mkdir(name); err != nil {
			return nil, err
		}
		dirs = append(dirs, filepath.Join(root, name))
	}
	return dirs, disk.SyncDir(".")
}

func readLayout(disk vfs.FS) (l layout, err error) {
	data, err := vfs.ReadFile(disk, layoutName)
	if err != nil {
		return l, err
	}
	switch err := json.Unmarshal(data, &l); {
	case l.Format > layoutFormat:
		return l, fmt.Errorf("it has format %d, which is newer than this broker's format %d; use a newer brokerlab", l.Format, layoutFormat)
	case err != nil || l.Format < 1 || l.Nodes < 2:
		return l, fmt.Errorf("%s is damaged", layoutName)
	}
	return l, nil
}

func claimForCluster(disk vfs.FS, nodes int) error {
	names, err := disk.List(".")
	if err != nil {
		return err
	}
	var foreign error
	for _, name := range names {
		switch name {
		case nodeMarkName:
			return fmt.Errorf("it holds a single node, which cannot become a local cluster of %d; choose another folder", nodes)
		case layoutName + vfs.TempSuffix, "lost+found": // of an interrupted first start, and of a fresh volume
		default:
			foreign = fmt.Errorf("it is not empty (it holds %q) and is not a brokerlab data folder; choose an empty one", name)
		}
	}
	if foreign != nil {
		return foreign
	}
	data, err := json.Marshal(layout{Format: layoutFormat, Nodes: nodes})
	if err != nil {
		return err
	}
	return vfs.Replace(disk, layoutName, append(data, '\n'))
}
