package broker

import (
	"fmt"
	"strings"
	"testing"
)

func TestALocalClusterTakesConsecutivePorts(t *testing.T) {
	nodes, err := Config{Nodes: 3, Listen: "[::1]:65533", Advertise: "localhost:19092"}.resolve()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, n := range nodes {
		got = append(got, fmt.Sprint(n.id, " ", n.listen, " ", n.advertise.Port))
	}
	if want := "1 [::1]:65533 19092, 2 [::1]:65534 19093, 3 [::1]:65535 19094"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestImpossibleLocalClustersAreRefused(t *testing.T) {
	for want, config := range map[string]Config{
		"-1 nodes":            {Nodes: -1},
		"from 1 to 15":        {Nodes: 16},
		"no node id":          {Nodes: 3, NodeID: 1},
		"no peers":            {Nodes: 3, Peers: map[int]string{1: "localhost:1"}},
		"from 65534":          {Nodes: 3, Listen: "localhost:65534"},
		"from 65535":          {Nodes: 2, Advertise: "localhost:65535"},
		"name the first port": {Nodes: 2, Listen: "localhost:0", Advertise: "localhost:1"},
	} {
		if err := config.Validate(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
