package broker

import (
	"errors"
	"math/rand/v2"
	"path/filepath"

	"github.com/brokerlab/brokerlab/broker/internal/journal"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// CutPower makes a killed node's folder what a power cut at the moment of the
// kill would have left. The node must have run with this [Config.JournalDir].
// With tear nil, all that it had not synced is lost. Otherwise files keep their
// names, and tear picks the unsynced sectors that survive.
//
// It returns how many bytes and directory entries it undid.
func CutPower(dataDir, journalDir string, tear *rand.Rand) (bytes int64, entries int, err error) {
	loss, err := journal.Cut(dataDir, journalDir, tear)
	return loss.Bytes, loss.Names, err
}

func (c Config) checkJournal() error {
	if c.JournalDir == "" {
		return nil
	}
	if c.DataDir == "" || c.Nodes > 1 {
		return errors.New("a journal needs a data folder, and a process that runs one node")
	}
	// Abs fails only without a working directory, where no relative folder can be opened either.
	dataDir, _ := filepath.Abs(c.DataDir)
	journalDir, _ := filepath.Abs(c.JournalDir)
	if within, err := filepath.Rel(dataDir, journalDir); err == nil && filepath.IsLocal(within) {
		return errors.New("the journal's folder must be outside the data folder")
	}
	return nil
}

// storage is how a broker reaches its folders: directly, or through a journal.
type storage struct {
	journalDir string
	journal    *journal.FS
}

func (s *storage) open(dir string) (_ vfs.FS, err error) {
	if s.journalDir == "" {
		return vfs.OpenDisk(dir)
	}
	s.journal, err = journal.Open(dir, s.journalDir)
	return s.journal, err
}

func (s *storage) close() {
	if s.journal != nil {
		s.journal.Close()
	}
}
