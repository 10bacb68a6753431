package history

import (
	"slices"
	"testing"
)

func TestFreshReadsWithdrawsOnlyTheExcuseForStaleAnswers(t *testing.T) {
	weak := Promise{NoLoss: Guarantee{Unless: []Cause{PowerCut}}, FreshReads: Guarantee{Unless: []Cause{Pause, NetworkFault}}}
	p := weak.Require(RequireFreshReads)
	if len(p.FreshReads.Unless) > 0 || !slices.Equal(p.NoLoss.Unless, weak.NoLoss.Unless) || len(p.Text) != 1 {
		t.Errorf("got %+v", p)
	}
}
