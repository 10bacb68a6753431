package target

import "strings"

// Protocol is a family of systems that one driver speaks to.
type Protocol string

// The protocols.
const (
	Kafka    Protocol = "kafka"
	RabbitMQ Protocol = "rabbitmq"
	Redis    Protocol = "redis"
	NATS     Protocol = "nats"
	HTTP     Protocol = "http"
)

// systems can be launched.
var systems = map[string]Protocol{
	"reference": Kafka, "kafka": Kafka, "rabbitmq": RabbitMQ,
	"redis": Redis, "redis-sentinel": Redis, "redis-cluster": Redis, "nats": NATS, "http": HTTP,
}

// scheme is one kind of URL.
type scheme struct {
	protocol    Protocol
	defaultPort string
	// path is what may follow the hosts, if anything.
	path string
}

var schemes = map[string]scheme{
	KafkaScheme:         {Kafka, "9092", ""},
	"amqp://":           {RabbitMQ, "5672", "VHOST"},
	"redis://":          {Redis, "6379", "DATABASE"},
	"redis+sentinel://": {Redis, "26379", "NAME"},
	"redis+cluster://":  {Redis, "6379", ""},
	natsScheme:          {NATS, "4222", ""},
}

// Protocol is what the target speaks. A target file's broker speaks Kafka's.
func (r Ref) Protocol() Protocol {
	plain, _ := CutTLS(r.URL)
	if name, _, isURL := strings.Cut(plain, "://"); isURL {
		return schemes[strings.ToLower(name)+"://"].protocol
	} else if r.System != "" {
		return systems[r.System]
	}
	return Kafka
}

// NaturalPattern is the pattern that the protocol's systems are made for.
func (p Protocol) NaturalPattern() string {
	if p == RabbitMQ || p == HTTP {
		return "queue"
	}
	return "log"
}
