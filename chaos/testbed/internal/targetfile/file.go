// Package targetfile owns the format of a target file, which says how to launch
// anyone's Kafka-protocol broker. It reads and expands one, and starts nothing.
//
// Every error is one line that starts with the file and the line to look at.
package targetfile

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// File is a target file whose keys have been checked.
type File struct {
	Name, BrokerVersion string
	// Dir is the folder that holds the file.
	Dir string
	// Nodes is the default, or with fixedNodes the only number allowed.
	Nodes int
	// FirstID is the first node's id. The others count up from it.
	FirstID int
	// ShortTimers asks for the timers that Apache Kafka is launched with.
	ShortTimers bool
	// Settings are defaults for the user's own.
	Settings map[string]string

	at         yamlfile.Position
	fixedNodes *yamlfile.Position
	peers      []entry
	node       service
	companions []service
}

// Image is the one that the file names for its nodes, if any.
func (f *File) Image() string { return f.node.image }

// service says how to run a node or a companion.
type service struct {
	// name is empty for a node.
	name           string
	image          string
	setup, command []template
	env, files     []entry
	ports          []string
	ready          readiness
}

type entry struct {
	name  string
	value template
}

type readiness struct {
	// port is one of the service's ports, or empty for its main one.
	port, httpPath string
	timeout        time.Duration
}

// Process is a node or a companion with every placeholder filled in.
type Process struct {
	// Name is a node's broker id, or a companion's name.
	Name           string
	Dir, Address   string
	Setup, Command []string
	// Image is set for containers. Command may then be empty, for the image's own.
	Image string
	// ReadsTargetDir says that a container must see the folder of the target file.
	ReadsTargetDir bool
	// Env holds NAME=value.
	Env []string
	// Files are keyed by their absolute paths.
	Files map[string]string

	// ReadyAddress must take a connection, or answer a GET of ReadyPath if that is set.
	ReadyAddress, ReadyPath string
	ReadyTimeout            time.Duration
	// OtherAddresses are those of its named ports.
	OtherAddresses []string
}
