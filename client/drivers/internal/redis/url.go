package redis

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

// form is how a Redis is deployed. Its values are the schemes of URLs.
type form string

const (
	alone    form = "redis"
	sentinel form = "redis+sentinel"
	cluster  form = "redis+cluster"
)

// endpoint is what a URL says.
type endpoint struct {
	form form
	// seeds are the server, the sentinels, or some of the cluster's nodes.
	seeds []string
	// service is the sentinels' name for the primary.
	service string
	login   login
}

func parseURL(text string) (e endpoint, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if strings.ContainsAny(rest, "?#") {
		return e, unsupported.Errorf("options in a Redis URL")
	}
	hosts, path, _ := strings.Cut(rest, "/")
	port := "6379"
	switch e.form = form(scheme); e.form {
	case alone:
		if e.login.database, err = strconv.Atoi(cmp.Or(path, "0")); err != nil || e.login.database < 0 || strings.Contains(hosts, ",") {
			return e, errors.New("write redis://HOST:PORT or redis://HOST:PORT/NUMBER, with one host; several are for redis+sentinel:// and redis+cluster://")
		}
	case sentinel:
		if port, e.service = "26379", path; path == "" {
			return e, errors.New("the URL lacks the sentinels' name for the primary; write redis+sentinel://HOST:PORT,HOST:PORT/NAME")
		}
	case cluster:
		if path != "" {
			return e, errors.New("a cluster has only one database; write redis+cluster://HOST:PORT,HOST:PORT")
		}
	default:
		return e, unsupported.Errorf("Redis URLs but redis://, redis+sentinel:// and redis+cluster://")
	}
	for host := range strings.SplitSeq(hosts, ",") {
		if host == "" {
			return e, errors.New("the URL lacks a host")
		}
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), port)
		}
		e.seeds = append(e.seeds, host)
	}
	return e, nil
}
