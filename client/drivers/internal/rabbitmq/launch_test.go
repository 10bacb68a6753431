package rabbitmq

import "testing"

func launch(testing.TB) []string { return []string{"127.0.0.1:9672"} }
