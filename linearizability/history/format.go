package history

import (
	"encoding/binary"
	"hash/crc32"
	"math"
)

// A file is the magic, a format version, and blocks: the header as JSON, events
// of one process each, names, and an empty end block, without which it is truncated.
// A block is its payload's length, its process, a CRC-32C of those two and the
// payload, and then the payload. All four numbers are little-endian uint32.
const (
	magic         = "BLHISTRY"
	formatVersion = 1
	preambleBytes = len(magic) + 4

	frameBytes      = 12
	maxPayloadBytes = 16 << 20

	namesProcess  = math.MaxUint32 - 2
	headerProcess = math.MaxUint32 - 1
	endProcess    = math.MaxUint32
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sealBlock fills in the frame for which block's first bytes were left free.
func sealBlock(block []byte, process uint32) {
	binary.LittleEndian.PutUint32(block, uint32(len(block)-frameBytes))
	binary.LittleEndian.PutUint32(block[4:], process)
	binary.LittleEndian.PutUint32(block[8:], blockChecksum(block))
}

func blockChecksum(block []byte) uint32 {
	return crc32.Update(crc32.Checksum(block[:8], castagnoli), castagnoli, block[frameBytes:])
}
