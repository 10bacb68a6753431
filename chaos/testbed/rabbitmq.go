package testbed

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const howToGetRabbitMQ = "install RabbitMQ 4 (rabbitmq.com/docs/download)"

// rabbitPackaged is where Linux packages keep the real script. The one that they put on the PATH changes to another user.
const rabbitPackaged = "/usr/lib/rabbitmq/bin/rabbitmq-server"

var (
	// rabbitOwnKeys place a node, so the testbed alone sets what starts with them.
	rabbitOwnKeys = []string{"listeners.", "distribution.", "cluster_formation.", "default_user", "default_pass", "default_vhost", "loopback_users"}
	rabbitKey     = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

// rabbitMQ is a cluster without plugins, and an Erlang port mapper of its own.
type rabbitMQ struct {
	nodes    int
	settings map[string]string
	// erlCall is the program that puts a question to an Erlang node.
	erlCall string
}

func newRabbitMQ(o Options) (system, error) {
	r := &rabbitMQ{nodes: max(1, o.Nodes), settings: map[string]string{}}
	if r.nodes > 1 {
		// A silent node is given up in about 15 s and not 60, and a queue suspects its leader in 1 s and not 5.
		r.settings["net_ticktime"], r.settings["raft.adaptive_failure_detector.poll_interval"] = "15", "1000"
	}
	for _, key := range slices.Sorted(maps.Keys(o.Settings)) {
		switch {
		case slices.ContainsFunc(rabbitOwnKeys, func(own string) bool { return strings.HasPrefix(key, own) }):
			return nil, fmt.Errorf("%s is chosen by brokerlab for a RabbitMQ that it launches; use a URL instead", key)
		case !rabbitKey.MatchString(key) || strings.ContainsAny(o.Settings[key], "\r\n#"):
			return nil, fmt.Errorf("the setting %.60q does not fit on a line of rabbitmq.conf", key)
		}
		r.settings[key] = o.Settings[key]
	}
	return r, nil
}

func findRabbitMQ() (server, epmd string, err error) {
	if server, err = exec.LookPath(rabbitPackaged); err != nil || os.Getenv("RABBITMQ_HOME") != "" {
		if server, err = findProgram("rabbitmq-server", "RABBITMQ_HOME", howToGetRabbitMQ); err != nil {
			return "", "", err
		}
	}
	// Erlang comes with RabbitMQ, or else by itself.
	if epmd, err = exec.LookPath(filepath.Join(filepath.Dir(server), "epmd")); err != nil {
		if epmd, err = exec.LookPath("epmd"); err != nil {
			return "", "", errors.New("cannot find epmd, which is part of the Erlang that RabbitMQ needs: " + howToGetRabbitMQ)
		}
	}
	return server, epmd, nil
}

// erlCallBeside follows links, since not every package of Erlang puts the program on the PATH.
func erlCallBeside(epmd string) string {
	if target, err := filepath.EvalSymlinks(epmd); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(target), "erl_call")); err == nil {
			return path
		}
	}
	return "erl_call"
}

func rabbitNodeName(id string) string { return "rabbit" + id + "@localhost" }

func (r *rabbitMQ) plan(run *footprint) (*plan, error) {
	server, epmd, err := findRabbitMQ()
	if err != nil {
		return nil, err
	}
	r.erlCall = erlCallBeside(epmd)
	addresses, err := run.freeAddresses(2*r.nodes + 1)
	if err != nil {
		return nil, err
	}
	mapper := addresses[2*r.nodes]
	p := &plan{software: "RabbitMQ", settings: r.settings, readyTimeout: 5 * time.Minute, companions: []*member{{
		name: "epmd", label: "epmd", address: mapper, dir: filepath.Join(run.dataDir, "epmd"),
		command: []string{epmd, "-address", loopback, "-port", portOf(mapper)}, ready: listens(mapper),
	}}}
	cookie := rand.Text()
	for i, address := range addresses[:r.nodes] {
		id, distribution := strconv.Itoa(i+1), addresses[r.nodes+i]
		dir := filepath.Join(run.dataDir, "node-"+id)
		in := func(name string) string { return filepath.Join(dir, name) }
		p.nodes = append(p.nodes, &member{
			name: id, label: "node " + id, address: address, otherAddresses: []string{distribution}, dir: dir,
			files:   map[string]string{in("rabbitmq.conf"): r.config(address), in("enabled_plugins"): "[].\n", in(".erlang.cookie"): cookie},
			command: []string{server}, ready: admitsRabbitClients(address),
			env: []string{
				"PATH=" + filepath.Dir(epmd) + string(filepath.ListSeparator) + os.Getenv("PATH"), "HOME=" + dir,
				"ERL_EPMD_ADDRESS=" + loopback, "ERL_EPMD_PORT=" + portOf(mapper), "ERL_CRASH_DUMP_SECONDS=0",
				// These reach the short-lived Erlang nodes of its start too, which would leave a daemon behind.
				"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
				// The script then becomes the node, and does not wait beside it.
				"RUNNING_UNDER_SYSTEMD=true",
				// By default every node would bind its schedulers to the same cores.
				"RABBITMQ_SCHEDULER_BIND_TYPE=u",
				"RABBITMQ_NODENAME=" + rabbitNodeName(id), "RABBITMQ_USE_LONGNAME=false", "RABBITMQ_DIST_PORT=" + portOf(distribution),
				// None of the machine's own configuration is read.
				"RABBITMQ_CONF_ENV_FILE=" + in("rabbitmq-env.conf"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + in("advanced.config"),
				"RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"), "RABBITMQ_CONFIG_FILES=" + in("conf.d"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + in("enabled_plugins"),
				"RABBITMQ_MNESIA_BASE=" + in("data"), "RABBITMQ_MNESIA_DIR=" + in("data/node"), "RABBITMQ_PID_FILE=" + in("pid"),
				"RABBITMQ_LOG_BASE=" + in("log"), "RABBITMQ_LOGS=-",
			},
		})
	}
	return p, nil
}

func (r *rabbitMQ) config(address string) string {
	settings := map[string]string{"listeners.tcp.1": address, "distribution.listener.interface": loopback}
	if r.nodes > 1 {
		settings["cluster_formation.peer_discovery_backend"] = "classic_config"
		// A node that gave up waiting would form a cluster of its own.
		settings["cluster_formation.discovery_retry_limit"], settings["cluster_formation.discovery_retry_interval"] = "1000", "300"
		for i := range r.nodes {
			id := strconv.Itoa(i + 1)
			settings["cluster_formation.classic_config.nodes."+id] = rabbitNodeName(id)
		}
	}
	maps.Copy(settings, r.settings)
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&b, "%s = %s\n", key, settings[key])
	}
	return b.String()
}

func (*rabbitMQ) url(c *Cluster) string { return "amqp://" + strings.Join(c.Addresses(), ",") }

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}
