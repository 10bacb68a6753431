package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/broker"
)

func newServeCommand() *cobra.Command {
	var config broker.Config
	var settings []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the reference broker, which speaks Kafka's protocol",
		Example: `  brokerlab serve
  brokerlab serve --listen 127.0.0.1:19092 --data-dir /var/lib/brokerlab --set flush.messages=1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd, config, settings) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&config.Listen, "listen", "127.0.0.1:9092", "the `host:port` to listen on")
	f.StringVar(&config.Advertise, "advertise", "", "the `host:port` that clients are told to use (default: the one listened on)")
	f.StringVar(&config.DataDir, "data-dir", "brokerlab-data", "the `folder` that holds the logs")
	f.StringArrayVar(&settings, "set", nil, "a broker setting, as `key=value` (repeatable)")
	return cmd
}

func serve(cmd *cobra.Command, config broker.Config, settings []string) error {
	config.Settings = map[string]string{}
	for _, setting := range settings {
		key, value, err := splitSetting(setting)
		if err != nil {
			return badInput(err)
		}
		config.Settings[key] = value
	}
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	if err := config.Validate(); err != nil {
		return badInput(err)
	}
	_, interrupted, release := onSignals(cmd.Context())
	defer release()
	b, err := broker.Start(cmd.Context(), config)
	if err != nil {
		return classify(err)
	}
	fmt.Printf("kafka://%s\n", b.Addr())
	<-interrupted
	// A second signal now ends the process at once.
	release()
	return classify(b.Close())
}
