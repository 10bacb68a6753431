//go:build !race

package sim

// How many seeds each simulation runs without -seeds.
const defaultSeeds, defaultGroupSeeds, defaultTxnSeeds = 100, 12, 12

const sweepsBothProtocols = true
