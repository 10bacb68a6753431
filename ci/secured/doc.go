// Package secured owns the tests of the brokerlab command as a guest on real
// systems that ask for TLS, a login and permissions.
package secured
