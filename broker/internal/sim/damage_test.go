package sim

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// The places of a batch's fields. No checksum covers the first three.
const (
	offsetByte = 7
	lengthByte = 9
	epochByte  = 15
	recordByte = 66
)

func (c *cluster) filesOf(id int32, suffix string) (names []string) {
	dir := c.partition(0).dir()
	all, _ := c.copyDisk(id).List(dir)
	for _, name := range all {
		if strings.HasSuffix(name, suffix) {
			names = append(names, dir+"/"+name)
		}
	}
	return names
}

// flip changes a bit in a node's second segment, behind its back.
func (c *cluster) flip(id int32, at int64) {
	c.t.Helper()
	name := c.filesOf(id, ".log")[1]
	data, _ := vfs.ReadFile(c.disks[id], name)
	f, err := c.disks[id].Open(name)
	if err == nil {
		_, err = f.WriteAt([]byte{data[at] ^ 1}, at)
		_ = f.Close()
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) writeSeveralSegments() (values []string) {
	for i := range 60 {
		values = append(values, fmt.Sprint("value ", i))
	}
	c.write(1, acksAll, values...)
	settle()
	return values
}

func TestTheScrubHasADamagedReplicaRefilled(t *testing.T) {
	for role, id := range map[string]int32{"leader": 1, "follower": 2} {
		for field, at := range map[string]int64{"offset": offsetByte, "length": lengthByte, "epoch": epochByte, "record": recordByte} {
			t.Run(role+"/"+field, func(t *testing.T) {
				script(t, map[string]string{"segment.bytes": "1024", "log.scrub.interval.ms": "2000"}, func(t *testing.T, c *cluster) {
					values := c.writeSeveralSegments()
					time.Sleep(5 * time.Second)
					c.wantTaken(setAside, 0)
					c.flip(id, at)
					time.Sleep(10 * time.Second)
					c.wantEverywhere(values...)
					c.wantTaken(setAside, 1)
					if kept := c.filesOf(id, ".damaged"); len(kept) > 0 {
						t.Errorf("the refilled replica still keeps %v", kept)
					}
				})
			})
		}
	}
}

func TestDamageFromWhileANodeWasDownIsFoundAtItsStart(t *testing.T) {
	for name, damage := range map[string]func(*cluster){
		"a flipped bit":     func(c *cluster) { c.flip(2, recordByte) },
		"a missing segment": func(c *cluster) { _ = c.disks[2].Remove(c.filesOf(2, ".log")[1]) },
	} {
		t.Run(name, func(t *testing.T) {
			script(t, map[string]string{"segment.bytes": "1024"}, func(_ *testing.T, c *cluster) {
				values := c.writeSeveralSegments()
				_ = c.stop(2)
				damage(c)
				c.start(2)
				time.Sleep(10 * time.Second)
				c.wantEverywhere(values...)
				c.wantTaken(setAside, 1)
			})
		})
	}
}

func TestAFollowerThatIsSentDamageHasItsLeaderReplaced(t *testing.T) {
	script(t, map[string]string{"segment.bytes": "1024"}, func(_ *testing.T, c *cluster) {
		values := c.writeSeveralSegments()
		c.flip(1, recordByte)
		c.wipe(3)
		c.start(3)
		c.awaitLeader(2, 1, 2, 3)
		c.wantEverywhere(values...)
		c.wantTaken(setAside, 1)
	})
}

func TestADamagedReplicaKeepsItsRecordsWhileNoOtherIsInSync(t *testing.T) {
	given := map[string]string{"segment.bytes": "1024", "log.scrub.interval.ms": "2000", "min.insync.replicas": "1"}
	scriptOn(t, 5, given, func(_ *testing.T, c *cluster) {
		values := c.writeSeveralSegments()
		c.kill(2, 3)
		c.awaitLeader(1, 1)
		c.flip(1, recordByte)
		time.Sleep(patience)
		c.write(1, acksAll, "after")
		c.wantTaken(setAside, 0)
		c.start(2, 3)
		time.Sleep(patience)
		c.wantEverywhere(append(slices.Clone(values), "after")...)
		c.wantTaken(setAside, 1)
	})
}

func TestWhatIsSetAsideStaysIfTheLeaderGoesBeforeTheReplicaIsWhole(t *testing.T) {
	scriptOn(t, 5, map[string]string{"segment.bytes": "1024", "log.scrub.interval.ms": "2000"}, func(t *testing.T, c *cluster) {
		values := c.writeSeveralSegments()
		segments := len(c.filesOf(2, ".log"))
		c.flip(2, recordByte)
		killLeader := sync.OnceFunc(func() { c.kill(1) })
		c.disks[2].Intercept(func(op vfs.Op, name string) error {
			if op == vfs.OpRename && strings.Contains(name, ".log") {
				killLeader()
			}
			return nil
		})
		time.Sleep(patience)
		c.start(1)
		c.wantEverywhere(values...)
		if kept := c.filesOf(2, ".damaged"); len(kept) != segments {
			t.Errorf("of %d segments it keeps %v", segments, kept)
		}
	})
}

func TestNoReplicaDropsItsRecordsForThoseOfADamagedLeader(t *testing.T) {
	scriptOn(t, 5, map[string]string{"segment.bytes": "1024"}, func(t *testing.T, c *cluster) {
		values := c.writeSeveralSegments()
		c.kill(3)
		_ = c.stop(2)
		c.flip(1, recordByte)
		c.flip(2, recordByte)
		c.start(2)
		time.Sleep(patience)
		if c.count(damageFound) != 2 {
			t.Error("the leader did not look at its own log")
		}
		c.wantTaken(setAside, 0)
		c.start(3)
		time.Sleep(patience)
		c.wantEverywhere(values...)
		c.wantTaken(setAside, 2)
	})
}
