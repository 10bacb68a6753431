//go:build race

package sim

// The race detector makes a seed some ten times slower.
const defaultSeeds, defaultGroupSeeds, defaultTxnSeeds = 30, 4, 4

// sweepsBothProtocols is false if the protocols take turns.
const sweepsBothProtocols = false
