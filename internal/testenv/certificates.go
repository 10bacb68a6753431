package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificates are the paths of PEM files: a new CA's certificate, and one that it
// signed for both ends of a connection to loopback, with its key. Both holds the two.
type Certificates struct{ CA, Cert, Key, Both string }

// NewCertificates makes them in a folder of the test's.
func NewCertificates(tb testing.TB) Certificates {
	tb.Helper()
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	issue := func(serial int64, c, parent *x509.Certificate, signer *ecdsa.PrivateKey) (*pem.Block, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(err)
		if signer == nil {
			signer = key
		}
		c.SerialNumber, c.NotBefore, c.NotAfter = big.NewInt(serial), time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, c, parent, key.Public(), signer)
		must(err)
		return &pem.Block{Type: "CERTIFICATE", Bytes: der}, key
	}
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	ca, caKey := issue(1, authority, authority, nil)
	leaf, key := issue(2, &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, authority, caKey)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)
	dir, private := tb.TempDir(), &pem.Block{Type: "PRIVATE KEY", Bytes: der}
	write := func(name string, blocks ...*pem.Block) string {
		var text []byte
		for _, block := range blocks {
			text = append(text, pem.EncodeToMemory(block)...)
		}
		must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	return Certificates{write("ca.pem", ca), write("cert.pem", leaf), write("key.pem", private), write("both.pem", private, leaf)}
}
