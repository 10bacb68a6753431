package targetfile

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func expand(t *testing.T, text string, settings map[string]string) (companions, nodes []Process, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.yaml")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	f, err := Read(path)
	if err != nil {
		return nil, nil, err
	}
	p := Placement{Nodes: 2, Dir: "d", ClusterID: "C", Settings: settings}
	for i := range f.Ports(p.Nodes) {
		p.Addresses = append(p.Addresses, fmt.Sprintf("h:%d", 100+i))
	}
	return f.Expand(p)
}

func TestEveryPlaceholder(t *testing.T) {
	t.Setenv("SET", "${port} stays")
	companions, nodes, err := expand(t, `
first_id: 0
ports: [raft]
peers: {voters: "${id}@${port.raft}"}
companions:
  store: {command: [go, "${port}", "${port.admin}"], ports: admin, ready: {port: admin, http: /up, timeout: 5s}}
setup: [go, "${cluster_id}", "${nodes}", "${replicas}"]
command: [go, "${host}:${port}", "--set=${settings}", "$${kept} $HOME", ""]
env: {A: "${env.SET}", B: "${env.NOT_SET_ANYWHERE:-else}", C: "${setting.a}"}
files:
  conf/x: |
    ${id} ${peers} ${peers.voters} ${companion.store.port.admin}
    - ${settings}
`, map[string]string{"b": "two words", "a": "1"})
	if err != nil {
		t.Fatal(err)
	}
	program, _ := exec.LookPath("go")
	want := []Process{{
		Name: "store", Dir: filepath.Join("d", "companion-store"), Address: "h:100", Command: []string{program, "100", "101"},
		Files: map[string]string{}, ReadyAddress: "h:101", ReadyPath: "/up", ReadyTimeout: 5 * time.Second, OtherAddresses: []string{"h:101"},
	}, {
		Name: "1", Dir: filepath.Join("d", "node-1"), Address: "h:104", ReadyAddress: "h:104", ReadyTimeout: time.Minute, OtherAddresses: []string{"h:105"},
		Setup:   []string{program, "C", "2", "2"},
		Command: []string{program, "h:104", "--set=a=1", "--set=b=two words", "${kept} $HOME", ""},
		Env:     []string{"A=${port} stays", "B=else", "C=1"},
		Files:   map[string]string{filepath.Join("d", "node-1", "conf", "x"): "1 h:102,h:104 0@103,1@105 101\n- a=1\n- b=two words\n"},
	}}
	if got := []Process{companions[0], nodes[1]}; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEveryErrorIsOneLineWithItsPlaceAndAFix(t *testing.T) {
	const ok = "command: [go, '${port}']\n"
	for text, want := range map[string]string{
		"":                                           `1: expected lines of "key: value"`,
		"name: x":                                    "1: the target has no command; add one",
		"command: go run":                            "1: command: found a single value; write a list",
		"command:\n- go\n- a: b":                     "3: command: found keys and values in place of an argument; put the argument in quotes",
		"command: [go, ${port}]":                     "put quotes around each item",
		"command: [go]":                              "1: nothing tells the broker which port",
		"command: ['${env.NOT_SET_ANYWHERE}']":       "1: the environment variable NOT_SET_ANYWHERE is not set; set it",
		"command: [no-such-broker]":                  `1: cannot find the program "no-such-broker"; install it`,
		"command: [go run]":                          "give each argument as its own item",
		"command: ['${settings}']":                   "1: the program's name is empty",
		ok + "comand: [x]":                           `2: unknown key "comand"; did you mean command?`,
		ok + "Command: [x]":                          "2: command is already set on line 1",
		ok + "version: 4.4.0":                        "goes under broker_version",
		ok + "nodes: 10":                             "2: nodes: found \"10\"; use a whole number from 1 to 9",
		ok + "nodes: 2\nfixed_nodes: 2":              "2: nodes: fixed_nodes is set too",
		ok + "fixed_nodes: 1":                        "2: the number of nodes is fixed at 1, but 2 were asked for; pass --nodes 1",
		ok + "short_timers: maybe":                   "use true or false",
		ok + "ports: [9093]":                         "2: ports: expected distinct names",
		ok + "env: [A=1]":                            `2: env: found a list; write indented lines`,
		ok + "files: {../x: a}":                      "2: \"../x\" is not inside",
		ok + "files:\n  x: |\n    a\n    ${prot}":    `5: unknown placeholder "${prot}"; did you mean ${port}?`,
		ok + "env: {A: '${HOME}'}":                   "write ${env.HOME}",
		ok + "env: {A: '${port.admin}'}":             "list that name under ports",
		ok + "env: {A: '${id'}":                      "2: a placeholder has no closing brace",
		ok + "env: {A: '${setting.x}'}":              "give it a default under settings",
		"command: [sh, -c, 'b ${port} ${settings}']": "a shell runs only the first",
		ok + "ready: {timeout: 30}":                  "2: timeout:",
		ok + "ready: {http: 'http://h/'}":            "2: http: expected a path",
		ok + "ready: {port: admn}\nports: admin":     "2: port: \"admn\" is not listed under ports; did you mean admin?",
		ok + "companions:\n  a/b: {}":                `3: "a/b" cannot be a name`,
		ok + "companions:\n  db: {}":                 "3: db has no command",
	} {
		_, _, err := expand(t, text, nil)
		if got := fmt.Sprint(err); !strings.Contains(got, "t.yaml:") || !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%q:\ngot  %s\nwant %s", text, got, want)
		}
	}
	for value, want := range map[string]string{"1": `nothing passes the setting "a"`, "1\nb=2": "line break"} {
		if _, _, err := expand(t, ok, map[string]string{"a": value}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// A target file is refused, or every node has something to launch.
func FuzzTargetFiles(f *testing.F) {
	f.Add("ports: [raft]\npeers: {v: \"${id}@${port.raft}\"}\ncompanions:\n  s: {command: [go, \"${port}\"]}\ncommand: [go, \"${host}:${port}\", \"$${kept}\"]\n")
	f.Add("command: go 'a b' ${peers}\nready: {port: client, timeout: 5s}\nenv: {A: b}\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, nodes, err := expand(t, text, map[string]string{"a": "b"}); err == nil && len(nodes) != 2 {
			t.Errorf("it gave %d nodes", len(nodes))
		}
	})
}
