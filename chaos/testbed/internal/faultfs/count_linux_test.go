package faultfs

import (
	"slices"
	"syscall"
	"testing"
)

func TestACountedFaultLetsLaterOperationsThrough(t *testing.T) {
	d := new(Disk)
	lift := d.Inject(Fault{Broken: true, Count: 2})
	got := []syscall.Errno{d.admit(true), d.admit(false), d.admit(true)}
	if struck := lift(); !slices.Equal(got, []syscall.Errno{syscall.EIO, syscall.EIO, 0}) || struck != 2 || !d.Status().Hurt {
		t.Errorf("the answers were %v, of which it counted %d", got, struck)
	}
}
