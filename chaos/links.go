package chaos

import (
	"math/rand/v2"
	"slices"
)

// impairment turns a fault of the network, with its selectors resolved, into links.
func (f Fault) impairment(struck, peers, all []string) Impairment {
	i := Impairment{Delay: f.Delay, Jitter: f.Jitter, BytesPerSecond: f.BytesPerSecond, Reset: f.Do == Reset}
	switch f.Do {
	case Isolate:
		i.Block, peers = true, all
	case Split:
		i.Block, peers = true, without(all, struck)
	case CutClients:
		i.Block, peers = true, []string{Clients}
	default:
		i.Block = f.Do == Cut
		if f.Peer == "" {
			peers = append(slices.Clone(all), Clients)
		}
	}
	add := func(l Link) {
		if l.From != l.To && !slices.Contains(i.Links, l) {
			i.Links = append(i.Links, l)
		}
	}
	for _, node := range struck {
		for _, peer := range peers {
			add(Link{node, peer})
			if !f.OneWay {
				add(Link{peer, node})
			}
		}
	}
	return i
}

// minority fills the nodes up to the largest minority of all.
func minority(nodes, all []string, random *rand.Rand) []string {
	others := without(all, nodes)
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	missing := max(0, (len(all)-1)/2-len(nodes))
	return slices.Concat(nodes, others[:missing])
}

func without(nodes, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(n string) bool { return slices.Contains(unwanted, n) })
}
