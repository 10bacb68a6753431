package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// ValidateSchedule finds what is wrong with a schedule for a cluster with these
// nodes, and the index of the fault to blame.
func ValidateSchedule(schedule []Fault, nodes []string) (blame int, err error) {
	order := make([]int, len(schedule))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(schedule[a].At, schedule[b].At) })
	var hadNodes bool
	var lasting []Fault
	for _, i := range order {
		f := schedule[i]
		if err := f.Validate(nodes); err != nil {
			return i, err
		}
		disabling := slices.IndexFunc(lasting, func(earlier Fault) bool { return earlier.Do.disables() })
		switch {
		case !hadNodes && (f.Node == Previous || f.Peer == Previous):
			return i, errors.New(`"previous" needs an earlier fault that strikes a node`)
		case disabling >= 0 && (f.Settled || f.Do == RollingRestart || f.Do == MoveController):
			return i, fmt.Errorf(`this %s waits for the replicas to be in sync, which an earlier %s rules out until the end; give that one a "for"`, f.Do, lasting[disabling].Do)
		case f.Do == HealStep && !slices.ContainsFunc(lasting, f.heals):
			return i, errors.New(`this heal ends nothing; it needs an earlier fault with the same node and peer, and no "for"`)
		}
		if lasting = slices.DeleteFunc(lasting, f.heals); f.Lasts() {
			lasting = append(lasting, f)
		}
		hadNodes = hadNodes || !f.Do.Layer().OfWorkload() && !f.Do.isStep()
	}
	return 0, nil
}
