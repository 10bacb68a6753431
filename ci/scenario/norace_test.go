//go:build !race

package scenario

const runsAtOnce = 7
