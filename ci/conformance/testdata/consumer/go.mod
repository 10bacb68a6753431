module example.com/mybroker

go 1.26.0

require github.com/brokerlab/brokerlab v0.0.0

replace github.com/brokerlab/brokerlab => ../../../..
