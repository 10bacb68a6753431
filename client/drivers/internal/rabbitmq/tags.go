package rabbitmq

import "slices"

// tags are a channel's unsettled deliveries, which the node numbers from 1.
type tags struct {
	// open is sorted. It includes those that a later one has overtaken inside the client.
	open    []uint64
	highest uint64
}

func (t *tags) see(tag uint64) {
	for t.highest < tag {
		t.highest++
		t.open = append(t.open, t.highest)
	}
}

// settle returns the fewest frames that settle exactly these tags: one for all up
// to upTo, unless that is zero, and one for each single. It leaves out a tag
// that is not open, for which the node would close the channel. It overwrites settling.
func (t *tags) settle(settling []uint64) (upTo uint64, singles []uint64, count int) {
	slices.Sort(settling)
	singles = settling[:0]
	for _, tag := range settling {
		switch i, open := slices.BinarySearch(t.open, tag); {
		case !open:
			continue
		case i == 0:
			upTo, t.open = tag, t.open[1:]
		default:
			singles, t.open = append(singles, tag), slices.Delete(t.open, i, i+1)
		}
		count++
	}
	return upTo, singles, count
}
