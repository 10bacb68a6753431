// Package sim owns the tests of a whole cluster. They run real nodes under
// testing/synctest, on a network and disks in memory, and speak to them as
// clients do. Some follow a script; TestSimulation draws settings and faults
// from seeds, and two more tests aim the same at groups and at transactions:
//
//	go test ./broker/internal/sim -run Simulation -v -seeds 2000 -first-seed 1 -timeout 0
//	go test ./broker/internal/sim -run GroupsUnderFaults -v -seeds 2000 -timeout 0
//	go test ./broker/internal/sim -run TransactionsUnderFaults -v -seeds 2000 -timeout 0
//
// A seed fixes the settings and the schedule, but not the order in which
// goroutines run, so a failure may take several runs (-count) to show again.
package sim
