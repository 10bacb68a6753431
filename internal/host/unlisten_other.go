//go:build !unix

package host

// shutDown is not needed where a new program gets only the descriptors meant for it.
func shutDown(uintptr) {}
