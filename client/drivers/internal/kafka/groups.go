package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// claimGroups makes sure that the groups are new, so that Teardown deletes
// nobody else's. It also waits out the first start of their coordinators.
func (d *driver) claimGroups(ctx context.Context) error {
	if d.spec.ExistingGroups {
		return nil
	}
	for _, name := range d.spec.Groups {
		var group kadm.DescribedGroup
		if err := untilAnswered(ctx, func() (err error) { group, err = d.describeGroup(ctx, name); return err }); err != nil {
			return fmt.Errorf("looking for group %s: %w", name, err)
		}
		if group.State != deadGroup {
			return fmt.Errorf("group %s exists already", name)
		}
		d.groups = append(d.groups, name)
	}
	return nil
}

// deadGroup is the state of a group that does not exist.
const deadGroup = "Dead"

func (d *driver) describeGroup(ctx context.Context, name string) (kadm.DescribedGroup, error) {
	if _, served := d.abilities.versions[kmsg.DescribeGroups]; !served {
		return kadm.DescribedGroup{}, kerr.UnsupportedVersion
	}
	groups, err := d.admin.DescribeGroups(ctx, name)
	if err != nil {
		return kadm.DescribedGroup{}, err
	}
	group := groups[name]
	if errors.Is(group.Err, kerr.GroupIDNotFound) {
		return kadm.DescribedGroup{State: deadGroup}, nil
	}
	return group, group.Err
}

func (d *driver) deleteGroups(ctx context.Context) error {
	if _, served := d.abilities.versions[kmsg.DeleteGroups]; !served {
		// Empty groups expire.
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	var failures []error
	for _, name := range d.groups {
		if err := untilAnswered(ctx, func() error { return d.deleteGroup(ctx, name) }); err != nil {
			failures = append(failures, fmt.Errorf("deleting group %s: %w", name, err))
		}
	}
	if failures == nil {
		d.groups = nil
	}
	return errors.Join(failures...)
}

// deleteGroup removes the members that were abandoned, rather than wait for their sessions to end.
func (d *driver) deleteGroup(ctx context.Context, name string) error {
	_, err := d.admin.DeleteGroup(ctx, name)
	// A group that the login may not delete expires by itself.
	if isAny(err, kerr.GroupIDNotFound, kerr.GroupAuthorizationFailed) {
		return nil
	} else if !errors.Is(err, kerr.NonEmptyGroup) {
		return err
	}
	group, err := d.describeGroup(ctx, name)
	if err != nil {
		return err
	}
	for _, member := range group.Members {
		leave := &kmsg.LeaveGroupRequest{Group: name, MemberID: member.MemberID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member.MemberID}}}
		if _, err := leave.RequestWith(ctx, d.conn); err != nil {
			return err
		}
	}
	return errors.New("it still has members")
}
