//go:build race

package scenario

// runsAtOnce is lower, since under the race detector a run takes several times the CPU.
const runsAtOnce = 4
