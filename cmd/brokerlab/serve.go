package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/broker"
)

type serveFlags struct {
	config          broker.Config
	peers, settings []string
	security        serveSecurity
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the reference broker, which speaks Kafka's protocol",
		Example: `  brokerlab serve
  brokerlab serve --listen 127.0.0.1:19092 --data-dir /var/lib/brokerlab --set flush.messages=1
  brokerlab serve --nodes 3 --set default.replication.factor=3 --metrics 127.0.0.1:9404
  BROKERLAB_PASSWORD=… brokerlab serve --user alice --cert-file broker.pem --key-file broker.key
  brokerlab serve --listen a:9092 --node-id 1 --peers 1=a:9093,2=b:9093,3=c:9093`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.resolve(cmd.Flags().Changed)
			if err != nil {
				return badInput(err)
			}
			return serve(cmd.Context(), config)
		},
	}
	f, config := cmd.Flags(), &flags.config
	f.SortFlags = false
	f.StringVar(&config.Listen, "listen", "127.0.0.1:9092", "the `host:port` to listen on")
	f.StringVar(&config.Advertise, "advertise", "", "the `host:port` that clients are told to use (default: the one listened on)")
	f.StringVar(&config.DataDir, "data-dir", "brokerlab-data", "the `folder` that holds the logs")
	f.StringArrayVar(&flags.settings, "set", nil, "a broker setting, as `key=value` (repeatable)")
	f.StringVar(&config.Metrics, "metrics", "", "serve /metrics for Prometheus, /healthz and /readyz on this `host:port`")
	f.IntVar(&config.Nodes, "nodes", 1, "run a local cluster of this `number` of nodes, on consecutive ports")
	f.IntVar(&config.NodeID, "node-id", 0, "this node's `id` among --peers")
	f.StringSliceVar(&flags.peers, "peers", nil, "where every node, this one too, listens for the others, as `id=host:port,...`")
	flags.security.addTo(f)
	f.StringVar(&config.JournalDir, "journal-dir", "", "note unsynced changes in this `folder`, for the fault power-cut")
	return cmd
}

func (f serveFlags) resolve(given func(flag string) bool) (config broker.Config, err error) {
	config = f.config
	switch {
	case given("nodes") && (given("node-id") || given("peers")):
		return config, errors.New("--nodes runs a whole cluster in this process, while --node-id and --peers run one node of a cluster; choose one way")
	case config.Nodes < 1:
		return config, fmt.Errorf("--nodes %d: want 1 or more", config.Nodes)
	case given("node-id") && config.NodeID < 1:
		return config, fmt.Errorf("--node-id %d: want 1 or more", config.NodeID)
	case given("peers") && !given("node-id"):
		return config, errors.New("--peers needs --node-id, to say which of them this node is")
	case given("peers") && len(f.peers) == 0:
		return config, errors.New("--peers is empty; list every node, as in 1=a:9093,2=b:9093,3=c:9093")
	}
	if config.Peers, err = parsePeers(f.peers); err != nil {
		return config, err
	}
	config.Settings = map[string]string{}
	for _, setting := range f.settings {
		key, value, err := splitSetting("--set", setting)
		if err != nil {
			return config, err
		}
		config.Settings[key] = value
	}
	if err := f.security.apply(&config); err != nil {
		return config, err
	}
	return config, config.Validate()
}

func parsePeers(entries []string) (map[int]string, error) {
	peers := map[int]string{}
	for _, entry := range entries {
		digits, address, found := strings.Cut(strings.TrimSpace(entry), "=")
		id, err := strconv.Atoi(digits)
		if !found || err != nil {
			return nil, fmt.Errorf("--peers: %.60q is not ID=HOST:PORT, such as 1=127.0.0.1:9093", entry)
		}
		if _, twice := peers[id]; twice {
			return nil, fmt.Errorf("--peers: node %d is listed twice", id)
		}
		peers[id] = address
	}
	return peers, nil
}

func serve(ctx context.Context, config broker.Config) error {
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	ctx, release := untilSignal(ctx)
	defer release()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, release)
	b, err := broker.Start(ctx, config)
	if errors.Is(err, context.Canceled) {
		config.Logger.Info("stopped by a signal before serving")
		return nil
	}
	if err != nil {
		return classify(err)
	}
	scheme := "kafka"
	if config.TLS != nil {
		scheme += "+tls"
	}
	fmt.Printf("%s://%s\n", scheme, strings.Join(b.Addrs(), ","))
	select {
	case <-ctx.Done():
		return classify(b.Close())
	case <-b.Done():
		return classify(fmt.Errorf("the broker stopped by itself: %w", b.Close()))
	}
}
