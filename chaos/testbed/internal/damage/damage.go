// Package damage owns harm to stored data: it picks a file that holds messages,
// and a place in it, by a seed.
package damage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// ErrNoData reports a folder with nothing in it to damage.
var ErrNoData = errors.New("it has no file with data")

// FlipBit inverts one bit under dir, but none in the files to spare, and says which.
func FlipBit(dir string, spare []string, luck *rand.Rand) (evidence string, err error) {
	return strike(dir, spare, luck, func(file *os.File, c candidate, at int64) (string, error) {
		var b [1]byte
		if _, err := file.ReadAt(b[:], at); err != nil {
			return "", err
		}
		bit := luck.IntN(8)
		b[0] ^= 1 << bit
		_, err := file.WriteAt(b[:], at)
		return fmt.Sprintf("flipped bit %d of byte %d of %d in %s", bit, at, c.size, c.name), err
	})
}

// Truncate cuts one file under dir short, but none of those to spare, and says where.
func Truncate(dir string, spare []string, luck *rand.Rand) (evidence string, err error) {
	return strike(dir, spare, luck, func(file *os.File, c candidate, at int64) (string, error) {
		return fmt.Sprintf("cut %s from %d to %d bytes", c.name, c.size, at), file.Truncate(at)
	})
}

type candidate struct {
	name string
	// used leaves out the zeroes at the end of a file that was allocated ahead.
	size, used int64
}

// strike gives every used byte of the best candidates the same chance.
func strike(dir string, spare []string, luck *rand.Rand, harm func(*os.File, candidate, int64) (string, error)) (string, error) {
	candidates, err := bestCandidates(dir, spare)
	if err != nil {
		return "", err
	}
	var total int64
	for _, c := range candidates {
		total += c.used
	}
	if total == 0 {
		return "", ErrNoData
	}
	at := luck.Int64N(total)
	for ; at >= candidates[0].used; candidates = candidates[1:] {
		at -= candidates[0].used
	}
	file, err := os.OpenFile(filepath.Join(dir, candidates[0].name), os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	evidence, err := harm(file, candidates[0], at)
	return evidence, errors.Join(err, file.Close())
}

// rank is how likely a file is to hold users' messages.
type rank int

const (
	aside rank = iota
	unknown
	batches
)

var asideName = regexp.MustCompile(`(?i)(^|/)(__|metadata/)|(index|checkpoint|snapshot|(^|[/._-])lock|\.(properties|json|ya?ml|toml|conf|metadata|tmp|so|jar))$`)

func bestCandidates(dir string, spare []string) (best []candidate, err error) {
	var top rank
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || slices.Contains(spare, path) {
			return err
		}
		name, _ := filepath.Rel(dir, path) // The walk began there.
		c, r, err := inspect(path, filepath.ToSlash(name))
		switch {
		case c.used == 0:
		case r > top:
			best, top = []candidate{c}, r
		case r == top:
			best = append(best, c)
		}
		return err
	})
	return best, err
}

func inspect(path, name string) (c candidate, r rank, err error) {
	file, err := os.Open(path)
	if err != nil {
		return c, r, err
	}
	defer func() { _ = file.Close() }()
	c.name = name
	if c.size, err = file.Seek(0, io.SeekEnd); err != nil {
		return c, r, err
	}
	if c.used, err = usedBytes(file, c.size); asideName.MatchString(name) {
		return c, aside, err
	}
	// A record batch begins with an offset, a length, an epoch and the magic byte 2.
	var head [17]byte
	if n, _ := file.ReadAt(head[:], 0); n == len(head) && head[16] == 2 && int64(binary.BigEndian.Uint32(head[8:])) < c.size {
		return c, batches, err
	}
	return c, unknown, err
}

func usedBytes(file *os.File, size int64) (int64, error) {
	block, zeroes := make([]byte, min(size, 64<<10)), make([]byte, min(size, 64<<10))
	for size > 0 {
		part := block[:min(size, int64(len(block)))]
		size -= int64(len(part))
		if _, err := file.ReadAt(part, size); err != nil {
			return 0, err
		}
		if !bytes.Equal(part, zeroes[:len(part)]) {
			return size + int64(len(bytes.TrimRight(part, "\x00"))), nil
		}
	}
	return 0, nil
}
