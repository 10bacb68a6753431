package nats

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/client"
)

const (
	userInfoSubject = "$SYS.REQ.USER.INFO"
	// userInfoTimeout is short, since a login that may not ask gets no answer at all.
	userInfoTimeout = time.Second
)

// subjectRule is what a user may do, by subject. Without an allow list, all is allowed.
type subjectRule struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
}

// Preflight asks the server for the user's own permissions, and finds nothing if it may not ask.
func (d *driver) Preflight(ctx context.Context, spec client.Spec) (missing []string, err error) {
	asking, cancel := context.WithTimeout(ctx, userInfoTimeout)
	defer cancel()
	var info struct {
		Data struct {
			Permissions struct {
				Publish   subjectRule `json:"publish"`
				Subscribe subjectRule `json:"subscribe"`
			} `json:"permissions"`
		} `json:"data"`
	}
	reply, err := d.conn.RequestWithContext(asking, userInfoSubject, nil)
	if err != nil || json.Unmarshal(reply.Data, &info) != nil {
		if refusal := d.conn.LastError(); refusal != nil && strings.Contains(refusal.Error(), "Subscription to") {
			missing = append(missing, "subscribe on "+nats.InboxPrefix+">")
		}
		return missing, ctx.Err()
	}
	for _, name := range spec.Destinations {
		for _, subject := range publishedFor(spec, name) {
			if !info.Data.Permissions.Publish.allows(subject) {
				missing = append(missing, "publish on "+subject)
			}
		}
		if spec.Pattern == client.PatternPubSub && !info.Data.Permissions.Subscribe.allows(name) {
			missing = append(missing, "subscribe on "+name)
		}
		if len(missing) > 0 {
			break
		}
	}
	return missing, nil
}

func publishedFor(spec client.Spec, name string) []string {
	if spec.Pattern == client.PatternPubSub {
		return []string{name}
	}
	const api = "$JS.API."
	subjects := []string{name, api + "STREAM.INFO." + name, api + "CONSUMER.CREATE." + name + ".*", api + "CONSUMER.MSG.NEXT." + name + ".*"}
	if !spec.Existing {
		subjects = append(subjects, api+"STREAM.CREATE."+name, api+"STREAM.DELETE."+name)
	}
	if spec.Pattern == client.PatternQueue {
		subjects = append(subjects, "$JS.ACK."+name+".>")
	}
	return subjects
}

func (r subjectRule) allows(subject string) bool {
	covers := func(pattern string) bool { return matches(strings.Split(pattern, "."), strings.Split(subject, ".")) }
	return (len(r.Allow) == 0 || slices.ContainsFunc(r.Allow, covers)) && !slices.ContainsFunc(r.Deny, covers)
}

func matches(pattern, subject []string) bool {
	for i, token := range pattern {
		switch {
		case i == len(subject):
			return false
		case token == ">":
			return true
		case token != "*" && token != subject[i]:
			return false
		}
	}
	return len(pattern) == len(subject)
}
