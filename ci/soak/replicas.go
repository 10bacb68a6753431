package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

// digest stands for a partition's segments, end to end.
type digest struct {
	bytes int64
	sum   [sha256.Size]byte
}

// compareReplicas requires the same bytes of each partition in every node's
// folder, wherever their segments end, and returns the size of one copy.
func compareReplicas(nodeDirs []string, partitions int) (bytes int64, err error) {
	var differences []error
	for partition := range partitions {
		var first digest
		for i, dir := range nodeDirs {
			own, err := digestOf(dir, partition)
			switch {
			case err != nil:
				return 0, err
			case own.bytes == 0:
				differences = append(differences, fmt.Errorf("partition %d is empty on node %d", partition, i+1))
			case i == 0:
				first = own
			case own != first:
				differences = append(differences, fmt.Errorf("partition %d differs: node 1 has %d bytes with the hash %.6x, and node %d has %d with %.6x",
					partition, first.bytes, first.sum, i+1, own.bytes, own.sum))
			}
		}
		bytes += first.bytes
	}
	return bytes, errors.Join(differences...)
}

func digestOf(nodeDir string, partition int) (d digest, err error) {
	// Segments are named by offset, with leading zeros, so they sort in the log's order.
	segments, err := globIn(nodeDir, fmt.Sprintf("logs/*-%d/*.log", partition))
	if err != nil {
		return d, err
	}
	hash := sha256.New()
	for _, path := range segments {
		file, err := os.Open(path)
		if err != nil {
			return d, err
		}
		n, err := io.Copy(hash, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return d, err
		}
		d.bytes += n
	}
	hash.Sum(d.sum[:0])
	return d, nil
}
