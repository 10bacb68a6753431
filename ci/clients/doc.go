// Package clients owns the checks in which other projects' clients judge the reference
// broker: franz-go with its own tests, and a Kafka Streams application. It has nothing to import.
package clients
