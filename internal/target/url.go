package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// KafkaScheme starts the URL of a Kafka-protocol cluster.
const KafkaScheme = "kafka://"

const natsScheme = "nats://"

var (
	urlScheme   = regexp.MustCompile(`^[a-z][a-z0-9+._-]{0,30}://`)
	hostAndPort = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.-]*|\[(.+)\])(?::([0-9]+))?$`)

	errCredentials = errors.New("a login needs a scheme before it; write kafka://USER@HOST:PORT")
)

// parseRef takes the login and TLS off a URL, or off each in a list, and puts TLS back.
func parseRef(text string) (ref Ref, err error) {
	if text, ref.Login, err = CutLogin(strings.TrimSpace(text)); err != nil {
		return Ref{}, err
	}
	var plain strings.Builder
	secure := false
	for i, part := range splitURLs(text) {
		if i > 0 {
			plain.WriteByte(',')
		}
		part, isTLS := CutTLS(strings.TrimLeft(part, ", \t"))
		if i > 0 && isTLS != secure {
			return Ref{}, errors.New("has addresses with TLS and without; a cluster is reached one way")
		}
		secure = isTLS
		plain.WriteString(part)
	}
	if ref.URL, err = parseURL(plain.String(), secure); secure {
		ref.URL = WithTLS(ref.URL)
	}
	return ref, err
}

// parseURL returns the URL with a port on every host. No error repeats any
// part that could be a password.
func parseURL(text string, secure bool) (string, error) {
	text = strings.TrimSpace(text)
	name := urlScheme.FindString(strings.ToLower(text))
	if name == "" {
		return "", missingScheme(text)
	}
	if _, known := schemes[name]; !known {
		return "", fmt.Errorf("%s URLs are not supported by this release; use one of %s, or their TLS forms", name, strings.Join(slices.Sorted(maps.Keys(schemes)), " "))
	}
	list, option, hasOption := strings.Cut(text[len(name):], "?")
	if !hasOption || name != natsScheme || strings.Contains(text, "@") {
		return urlOf(name, text[len(name):], secure)
	}
	url, err := urlOf(name, list, secure)
	if err != nil {
		return "", err
	}
	option, err = monitorOption(option)
	if err != nil {
		return "", err
	}
	return url + "?" + option, nil
}

// monitorOption reads the list of NATS's monitoring ports.
func monitorOption(option string) (string, error) {
	const form = "write " + natsScheme + "HOST:PORT,HOST:PORT?monitor=HOST:PORT,HOST:PORT"
	list, found := strings.CutPrefix(strings.ToLower(option), "monitor=")
	if !found || strings.Contains(list, "&") {
		return "", errors.New("has an option other than one monitor list; " + form)
	}
	addresses := strings.Split(strings.TrimRight(list, "/, "), ",")
	for i, address := range addresses {
		var err error
		if addresses[i], err = withPort(strings.TrimPrefix(strings.TrimSpace(address), "http://"), "8222"); err != nil {
			return "", fmt.Errorf("monitor %d of the URL %w; %s", i+1, err, form)
		}
	}
	return "monitor=" + strings.Join(addresses, ","), nil
}

// urlOf makes a URL of a list of addresses, each with or without the scheme, and perhaps a path.
func urlOf(name, list string, secure bool) (string, error) {
	if strings.Contains(list, "@") {
		return "", errCredentials
	}
	s, path := schemes[name], ""
	if secure && s.protocol == RabbitMQ {
		s.defaultPort = "5671"
	}
	parts := strings.Split(strings.TrimRight(list, "/, "), ",")
	var addresses []string
	for i, address := range parts {
		if address = strings.TrimSpace(address); hasPrefixFold(address, name) {
			address = address[len(name):]
		}
		if at := strings.Index(address, "/"); at >= 0 && i == len(parts)-1 && s.path != "" && !strings.ContainsAny(address, "?#") {
			address, path = address[:at], address[at:]
		}
		address, err := withPort(strings.ToLower(address), s.defaultPort)
		if err != nil {
			return "", fmt.Errorf("address %d of the URL %w; write %s", i+1, err, strings.TrimSuffix(name+"HOST:PORT,HOST:PORT/"+s.path, "/"))
		}
		addresses = append(addresses, address)
	}
	return name + strings.Join(addresses, ",") + path, nil
}

func withPort(address, defaultPort string) (string, error) {
	match := hostAndPort.FindStringSubmatch(address)
	switch {
	case strings.ContainsAny(address, "/?#"):
		return "", errors.New("has a path or options, which are not supported")
	case match == nil && strings.Count(address, ":") > 1:
		return "", errors.New("has several colons (an IPv6 address goes in brackets)")
	case match == nil:
		return "", errors.New("is not a host with an optional port")
	}
	if bracketed := match[2]; bracketed != "" {
		if ip, err := netip.ParseAddr(bracketed); err != nil || !ip.Is6() {
			return "", errors.New("has no IPv6 address in its brackets")
		}
	}
	port, err := strconv.ParseUint(cmp.Or(match[3], defaultPort), 10, 16)
	if err != nil || port == 0 {
		return "", errors.New("has a port outside 1 to 65535")
	}
	return match[1] + ":" + strconv.FormatUint(port, 10), nil
}

// missingScheme explains an address that was given without kafka://.
func missingScheme(text string) error {
	url, err := urlOf(KafkaScheme, text, false)
	switch {
	case errors.Is(err, errCredentials):
		return err
	case err != nil:
		return errors.New("is not a URL; write kafka://HOST:PORT")
	}
	return fmt.Errorf("an address needs a scheme; did you mean %s?", url)
}
