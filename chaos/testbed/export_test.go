package testbed

// RewindPorts has this process look at the same ports as any other that calls it.
func RewindPorts() { portsTried.Store(0) }
