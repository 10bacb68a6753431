package speed

import "slices"

// The contenders.
const (
	reference = "reference"
	kafka     = "kafka"
	bare      = "floor"
	portable  = "portable"
	generator = "generator"
	perfTest  = "perf-test"
)

func againstKafka(name, unit, figure string, t target) row {
	return row{name: name, unit: unit, figure: figure, subject: reference, against: kafka, target: t}
}

func tenfold(name, figure string) row {
	return row{name: name, unit: "µs", figure: "cpu many " + figure, subject: reference, against: reference, againstFigure: "cpu few " + figure}
}

func beside(name, system string) []row {
	return []row{
		{name: name + ", throughput", unit: "msg/s", figure: "rate on disk", subject: reference, against: system},
		{name: name + ", broker CPU a message", unit: "µs", figure: "cpu on disk", subject: reference, against: system},
	}
}

var sections = []section{
	{"Against Apache Kafka", "Reference", "Apache Kafka", []row{
		againstKafka("Broker CPU a message, one message a request, one in flight", "µs", "cpu single", atMost("1/3", 1.0/3)),
		againstKafka("The same with five in flight", "µs", "cpu pipelined", atMost("1/3", 1.0/3)),
		againstKafka("Broker CPU a KiB, in batches, one node", "µs", "cpu batched", atMost("2/3", 2.0/3)),
		againstKafka("Throughput, three replicas, 100 B", "msg/s", "rate small", atLeast("1.5", 1.5)),
		againstKafka("Throughput, three replicas, 1 KiB", "msg/s", "rate large", atLeast("1.5", 1.5)),
		againstKafka("The same with fsync, 100 B", "msg/s", "rate small synced", atLeast("2", 2)),
		againstKafka("The same with fsync, 1 KiB", "msg/s", "rate large synced", atLeast("2", 2)),
		againstKafka("End-to-end p99 at 10,000 msg/s, three replicas", "ms", "end-to-end p99", atMost("1/2", 0.5)),
		againstKafka("Transactions committed", "a second", "transactions", atLeast("2", 2)),
		againstKafka("Publish p99 while a backlog is drained", "ms", "publish p99", atMost("1/2", 0.5)),
		againstKafka("The speed of that drain", "MiB/s", "drain", target{}),
		againstKafka("Resident memory under load", "MiB", "memory batched", atMost("1/8", 1.0/8)),
		againstKafka("Start to the first acknowledged write", "ms", "start", atMost("1/50", 1.0/50)),
	}},
	{"Against the floor, and itself", "Reference", "The other", []row{
		{name: "CPU a KiB, against the floor", unit: "µs", figure: "cpu batched", subject: reference, against: bare, target: atMost("1.25", 1.25)},
		{name: "CPU a KiB, sendfile against the portable path", unit: "µs", figure: "cpu batched", subject: reference, against: portable},
		tenfold("CPU a request, 1,000 partitions against 100", "partitions"),
		tenfold("CPU a request, 1,000 connections against 100", "connections"),
		tenfold("CPU a fetch at a random offset, a log of 1,000 MiB against 100", "bytes"),
	}},
	{"The harness", "brokerlab", "The other", []row{
		{name: "Generator on a null driver, with verification", unit: "msg/s a core", figure: "null rate", subject: generator, target: atLeast("5,000,000", 5e6)},
		{name: "Its allocations", unit: "in 1,000 messages", figure: "null allocations", subject: generator, target: atMost("1", 1)},
		{name: "Its lag at 10,000 msg/s, p99", unit: "µs", figure: "lag", subject: generator, target: atMost("200", 200)},
		{name: "Its CPU meanwhile", unit: "cores", figure: "paced cores", subject: generator, target: atMost("0.5", 0.5)},
		{name: "Messages a CPU-second, against producer-perf-test", figure: "efficiency", subject: generator, against: perfTest, target: atLeast("1.5", 1.5)},
		{name: "Throughput, against a bare loop on the same driver", unit: "msg/s", figure: "rate", subject: generator, against: "bare loop", target: atLeast("0.95", 0.95)},
	}},
	{"Beside other brokers, each syncing before it acknowledges", "Reference", "The other", slices.Concat(
		beside("RabbitMQ", "rabbitmq"), beside("Redis", "redis"), beside("NATS JetStream", "nats"),
	)},
}
