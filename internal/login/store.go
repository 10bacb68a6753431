package login

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

const maxStoreBytes = 16 << 20

var (
	jksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}
	// pemBlock also finds a block whose line breaks became spaces, as in a properties file.
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

	errEncrypted = errors.New("has an encrypted PEM key; decrypt it with openssl pkey, or use a PKCS #12 file")
)

// Store is certificates or a key, as PEM, PKCS #12 or Java's JKS. Its content tells which.
type Store struct {
	Path string
	// Text is PEM, in place of a file.
	Text                  Secret
	Password, KeyPassword Secret
}

func (s Store) given() bool    { return s.Path != "" || s.Text != "" }
func (s Store) String() string { return cmp.Or(s.Path, "text") }

type contents struct {
	certificates []*x509.Certificate
	key          crypto.PrivateKey
}

// read returns errors that follow the store's name.
func (s Store) read() (contents, error) {
	data := []byte(s.Text)
	if s.Path != "" {
		file, err := os.Open(s.Path)
		if err == nil {
			defer func() { _ = file.Close() }()
			data, err = io.ReadAll(io.LimitReader(file, maxStoreBytes))
		}
		if err != nil {
			return contents{}, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
		}
	}
	// Without its zero bytes, PEM in UTF-16 is PEM.
	switch text := strings.ReplaceAll(string(data), "\x00", ""); {
	case bytes.HasPrefix(data, jksMagic):
		return s.readJKS(data)
	case pemBlock.MatchString(text):
		return readPEM(text)
	}
	if c, err := x509.ParseCertificate(data); err == nil {
		return contents{certificates: []*x509.Certificate{c}}, nil
	}
	return s.readPKCS12(data)
}

func readPEM(text string) (found contents, err error) {
	for _, match := range pemBlock.FindAllStringSubmatch(text, -1) {
		kind := match[1]
		if strings.Contains(match[0], "ENCRYPTED") {
			return found, errEncrypted
		}
		block, _ := pem.Decode(fmt.Appendf(nil, "-----BEGIN %s-----\n%s\n-----END %[1]s-----", kind, strings.Join(strings.Fields(match[2]), "")))
		switch {
		case block == nil:
			err = errors.New("it is not base64")
		case kind == "CERTIFICATE":
			err = found.addCertificate(block.Bytes)
		case kind == "PRIVATE KEY":
			found.key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		case kind == "RSA PRIVATE KEY":
			found.key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case kind == "EC PRIVATE KEY":
			found.key, err = x509.ParseECPrivateKey(block.Bytes)
		}
		if err != nil {
			return found, fmt.Errorf("has a damaged %s: %w", strings.ToLower(kind), err)
		}
	}
	return found, nil
}

func (c *contents) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		c.certificates = append(c.certificates, certificate)
	}
	return err
}

func (s Store) readJKS(data []byte) (found contents, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(data), []byte(s.Password)); err != nil {
		return found, errors.New("does not open with its password, or is damaged")
	}
	for _, alias := range store.Aliases() {
		var chain []keystore.Certificate
		if trusted, err := store.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, trusted.Certificate)
		} else if entry, err := store.GetPrivateKeyEntry(alias, []byte(cmp.Or(s.KeyPassword, s.Password))); err == nil && found.key == nil {
			if found.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
				return found, fmt.Errorf("has a damaged key: %w", err)
			}
			chain = entry.CertificateChain
		}
		for _, c := range chain {
			if err := found.addCertificate(c.Content); err != nil {
				return found, fmt.Errorf("has a damaged certificate: %w", err)
			}
		}
	}
	return found, nil
}

func (s Store) readPKCS12(data []byte) (contents, error) {
	key, leaf, others, err := pkcs12.DecodeChain(data, string(s.Password))
	if err == nil {
		return contents{certificates: append(others, leaf), key: key}, nil
	}
	trusted, err := pkcs12.DecodeTrustStore(data, string(s.Password))
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return contents{}, errors.New("does not open with its password")
	} else if err != nil {
		return contents{}, errors.New("is not PEM, PKCS #12 or JKS")
	}
	return contents{certificates: trusted}, nil
}

// identity puts the certificate of the key first, wherever the files have it.
func (s Settings) identity() (tls.Certificate, error) {
	var all contents
	for _, store := range []Store{s.Identity, s.Key} {
		if !store.given() {
			continue
		}
		found, err := store.read()
		if err != nil {
			return tls.Certificate{}, fmt.Errorf("the certificate's %s %w", store, err)
		}
		if all.certificates = append(all.certificates, found.certificates...); found.key != nil {
			all.key = found.key
		}
	}
	signer, hasKey := all.key.(crypto.Signer)
	if !hasKey {
		return tls.Certificate{}, errors.New("the certificate comes without a key that can be read; pass --key-file, or check the key's password")
	}
	own := slices.IndexFunc(all.certificates, func(c *x509.Certificate) bool {
		public, canCompare := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return canCompare && public.Equal(signer.Public())
	})
	if own < 0 {
		return tls.Certificate{}, errors.New("the key comes without its own certificate; pass that as --cert-file")
	}
	identity := tls.Certificate{PrivateKey: all.key, Certificate: [][]byte{all.certificates[own].Raw}}
	for _, c := range slices.Delete(all.certificates, own, own+1) {
		identity.Certificate = append(identity.Certificate, c.Raw)
	}
	return identity, nil
}

func (s Store) authorities() (*x509.CertPool, error) {
	trusted, err := s.read()
	if err == nil && len(trusted.certificates) == 0 {
		err = errors.New("holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("the CA's %s %w", s, err)
	}
	pool := x509.NewCertPool()
	for _, c := range trusted.certificates {
		pool.AddCert(c)
	}
	return pool, nil
}
