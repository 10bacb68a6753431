package target

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	// KafkaScheme starts the URL of a Kafka-protocol cluster.
	KafkaScheme      = "kafka://"
	defaultKafkaPort = "9092"
)

var (
	urlScheme   = regexp.MustCompile(`^[a-z][a-z0-9+._-]{0,30}://`)
	hostAndPort = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.-]*|\[(.+)\])(?::([0-9]+))?$`)

	errCredentials = errors.New("credentials in a URL are not supported by this release; use kafka://HOST:PORT")
)

// parseURL returns the URL with a port on every host. No error repeats any
// part that could be a password.
func parseURL(text string) (string, error) {
	text = strings.TrimSpace(text)
	scheme := urlScheme.FindString(strings.ToLower(text))
	switch scheme {
	case "":
		return "", missingScheme(text)
	case KafkaScheme:
		return kafkaURL(text)
	}
	return "", fmt.Errorf("%s URLs are not supported by this release; use kafka://HOST:PORT", scheme)
}

// kafkaURL makes a URL of a list of addresses, each with or without the scheme.
func kafkaURL(list string) (string, error) {
	if strings.Contains(list, "@") {
		return "", errCredentials
	}
	var addresses []string
	for address := range strings.SplitSeq(strings.TrimRight(list, "/, "), ",") {
		address, err := withPort(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(address)), KafkaScheme))
		if err != nil {
			return "", fmt.Errorf("address %d of the URL %w; write kafka://HOST:PORT,HOST:PORT", len(addresses)+1, err)
		}
		addresses = append(addresses, address)
	}
	return KafkaScheme + strings.Join(addresses, ","), nil
}

func withPort(address string) (string, error) {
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
	port, err := strconv.ParseUint(cmp.Or(match[3], defaultKafkaPort), 10, 16)
	if err != nil || port == 0 {
		return "", errors.New("has a port outside 1 to 65535")
	}
	return match[1] + ":" + strconv.FormatUint(port, 10), nil
}

// missingScheme explains an address that was given without kafka://.
func missingScheme(text string) error {
	url, err := kafkaURL(text)
	switch {
	case errors.Is(err, errCredentials):
		return err
	case err != nil:
		return errors.New("is not a URL; write kafka://HOST:PORT")
	}
	return fmt.Errorf("an address needs a scheme; did you mean %s?", url)
}
