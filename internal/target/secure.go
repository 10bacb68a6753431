package target

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// tlsForms maps each scheme to its spellings under TLS, of which the first is the one that is written.
var tlsForms = map[string][]string{
	KafkaScheme:         {"kafka+tls://", "kafka+ssl://", "kafkas://"},
	"amqp://":           {"amqps://"},
	"redis://":          {"rediss://"},
	"redis+sentinel://": {"rediss+sentinel://"},
	"redis+cluster://":  {"rediss+cluster://"},
	natsScheme:          {"nats+tls://", "tls://"},
}

// CutTLS turns the TLS form of a URL into the plain one, and leaves any other as it is.
func CutTLS(text string) (plain string, secure bool) {
	for scheme, forms := range tlsForms {
		for _, form := range forms {
			if hasPrefixFold(text, form) {
				return scheme + text[len(form):], true
			}
		}
	}
	return text, false
}

// WithTLS returns the TLS form of a URL that Parse gave.
func WithTLS(text string) string {
	name, rest, _ := strings.Cut(text, "://")
	if forms := tlsForms[name+"://"]; forms != nil {
		return forms[0] + rest
	}
	return text
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// Login is what a URL has before its hosts.
type Login struct {
	User, Password string
	// Lone means that there was no colon.
	Lone bool
}

// nextURL is where a list of whole URLs, as other tools write a cluster, goes on.
var nextURL = regexp.MustCompile(`,\s*[A-Za-z][A-Za-z0-9+]*://`)

// CutLogin takes USER:PASSWORD@ out of a URL, or of each in a list. The password
// runs to the last @, so only a % in it must be escaped.
func CutLogin(text string) (rest string, login Login, err error) {
	for i, part := range splitURLs(text) {
		before, written, after := findLogin(part)
		if rest += before + after; written == "" || i > 0 && login != (Login{}) {
			continue
		}
		user, password, hasColon := strings.Cut(written, ":")
		if login.Lone = !hasColon; strings.ContainsAny(user, "?/") {
			return "", Login{}, errors.New("the URL has an @ after its hosts; a login goes before them, and any other @ is written %40")
		}
		login.User, err = url.PathUnescape(user)
		if err == nil {
			login.Password, err = url.PathUnescape(password)
		}
		if err != nil {
			return "", Login{}, errors.New("the URL's login has a % that starts no escape; write it as %25")
		}
	}
	return rest, login, nil
}

func splitURLs(text string) (parts []string) {
	from := 0
	for _, match := range nextURL.FindAllStringIndex(text, -1) {
		parts, from = append(parts, text[from:match[0]]), match[0]
	}
	return append(parts, text[from:])
}

func findLogin(text string) (before, login, after string) {
	start, end := strings.Index(text, "://")+len("://"), strings.LastIndex(text, "@")
	if start < len("://") || end < start {
		return text, "", ""
	}
	return text[:start], text[start:end], text[end+1:]
}

// With lets a user and a password from elsewhere win.
func (l Login) With(rawURL, user, password string) Login {
	if l.Lone && takesTokens(rawURL) {
		l.User, l.Password = "", l.User
	}
	return Login{User: cmp.Or(user, l.User), Password: cmp.Or(password, l.Password)}
}

// takesTokens holds for NATS and Redis, in whose URLs a lone word is the secret and not a user.
func takesTokens(text string) bool { return tokenScheme.MatchString(text) }

var tokenScheme = regexp.MustCompile(`(?i)\b(nats(\+tls)?|redis[a-z+]*)://|(^|[^+])\btls://`)

// Redact leaves out of a text whatever could be a secret in the URLs that it holds.
func Redact(text string) (redacted string) {
	for piece := range strings.SplitAfterSeq(text, ";") {
		for _, part := range splitURLs(piece) {
			before, login, after := findLogin(part)
			// A semicolon in a password cuts it in two, and the second half has no scheme.
			if at := strings.LastIndex(part, "@"); login == "" && at >= 0 && strings.Contains(redacted, "://") {
				redacted, before = redacted[:strings.LastIndex(redacted, "://")+len("://")], part[at+1:]
			}
			if user, _, hasColon := strings.Cut(login, ":"); hasColon && user != "" && takesTokens(before) {
				before += user + ":@"
			} else if user != "" && !takesTokens(before) {
				before += user + "@"
			}
			redacted += before + after
		}
	}
	return redacted
}
