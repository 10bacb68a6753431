package protocol

import (
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// Where the fields of a request's frame start.
const (
	keyAt           = 4
	versionAt       = 6
	correlationIDAt = 8
	clientIDAt      = 12
	// afterClientID is where a flexible header has its tags, and any other request its body.
	afterClientID = clientIDAt + 2 + len(check.ClientID)
)

const firstFlexibleMetadata = 9

// frame encodes a request at the version that check.Do would use.
func frame(c *check.C, conn *check.Conn, request kmsg.Request, within ...check.Versions) (raw []byte, correlationID int32) {
	request.SetVersion(c.Version(kmsg.Key(request.Key()), within...))
	return conn.Frame(request)
}

// resized corrects the length of a frame that was edited.
func resized(raw []byte) []byte {
	binary.BigEndian.PutUint32(raw, uint32(len(raw)-keyAt))
	return raw
}

// readReply reads the reply to a request that was written as bytes. Unlike
// check.Do, it also refuses bytes after the last field.
func readReply(c *check.C, conn *check.Conn, request kmsg.Request, correlationID int32) kmsg.Response {
	id, body := conn.ReadFrame()
	check.Equal(c, "the correlation id of the reply", id, correlationID)
	if request.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		check.Equal(c, "the number of tags in the reply's header", body[0], 0)
		body = body[1:]
	}
	reply := request.ResponseKind()
	if err := reply.ReadFrom(body); err != nil {
		c.Fail("the reply", "well formed", fmt.Sprintf("%d bytes that do not decode: %v", len(body), err))
	}
	if request.ResponseKind().ReadFrom(body[:len(body)-1]) == nil {
		c.Fail("the end of the reply", "its last field", "surplus bytes")
	}
	return reply
}

// wantEditedAnswered sends a request for the list of brokers after an edit that must make no difference.
func wantEditedAnswered(c *check.C, what string, edit func(raw []byte) []byte, within ...check.Versions) {
	request := kit.MetadataRequest()
	raw, id := frame(c, c.Any(), request, append(within, check.From(1))...)
	c.Any().Write("Metadata with "+what, resized(edit(raw)))
	wantBrokers(c, readReply(c, c.Any(), request, id).(*kmsg.MetadataResponse))
}

// wantOnlySenderDropped sends a request for the list of brokers after an edit that spoils it.
func wantOnlySenderDropped(c *check.C, what string, spoil func(raw []byte) []byte, within ...check.Versions) {
	c.Step("%s", what)
	bystander, sender := c.Any(), c.Dial(c.Live()[0])
	wantServing(c, bystander)
	raw, _ := frame(c, sender, kit.MetadataRequest(), within...)
	sender.Write(what, spoil(raw))
	sender.WantClosed()
	wantServing(c, bystander)
	wantServing(c, c.Dial(c.Live()[0]))
}

func wantServing(c *check.C, conn *check.Conn) {
	wantBrokers(c, check.Do(conn, kit.MetadataRequest()))
}

func wantBrokers(c *check.C, reply *kmsg.MetadataResponse) {
	check.Equal(c, "the number of brokers", len(reply.Brokers), len(c.Brokers()))
}

// eachVersion runs try at every advertised version of a request, from the oldest that the case can read.
func eachVersion(c *check.C, key kmsg.Key, oldest int16, try func(version int16)) {
	c.Version(key, check.From(oldest))
	advertised := c.Advertised(key)
	for version := max(advertised.Min, oldest); version <= advertised.Max; version++ {
		c.Step("%s v%d", key.Name(), version)
		try(version)
	}
	c.Step("")
}
