package broker_test

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker"
)

func TestAJournalNeedsOneNodeAndAFolderOfItsOwn(t *testing.T) {
	for _, c := range []struct {
		config broker.Config
		want   string
	}{
		{broker.Config{JournalDir: "j"}, "needs a data folder"},
		{broker.Config{JournalDir: "j", DataDir: "d", Nodes: 3}, "one node"},
		{broker.Config{JournalDir: "d/j", DataDir: "d"}, "outside"},
		{broker.Config{JournalDir: "d/", DataDir: "./d"}, "outside"},
	} {
		if err := c.config.Validate(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.config, err, c.want)
		}
	}
}
