package http

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/client"
)

// A message is a POST of its value. Keys and headers may hold any bytes, so they go in base64.
const (
	keyField          = "Message-Key"
	headerField       = "Message-Header"
	redeliveriesField = "Message-Redeliveries"

	// maxValueBytes bounds what a request can make a consumer allocate.
	maxValueBytes = 1 << 30
)

// A consumer's answers.
const (
	statusDone = http.StatusNoContent
	// statusHandedBack follows a delivery, and statusClosing means that there was none.
	statusHandedBack = http.StatusInternalServerError
	statusClosing    = http.StatusServiceUnavailable
)

var text = base64.StdEncoding

func fieldsOf(m client.Message, redeliveries int) http.Header {
	fields := http.Header{}
	if m.Key != nil {
		fields[keyField] = []string{text.EncodeToString(m.Key)}
	}
	for _, h := range m.Headers {
		fields[headerField] = append(fields[headerField], text.EncodeToString([]byte(h.Key))+":"+text.EncodeToString(h.Value))
	}
	if redeliveries > 0 {
		fields[redeliveriesField] = []string{strconv.Itoa(redeliveries)}
	}
	return fields
}

func readMessage(r *http.Request, d *client.Delivery) (err error) {
	if r.ContentLength < 0 || r.ContentLength > maxValueBytes {
		return fmt.Errorf("a message needs a length of at most %d bytes", maxValueBytes)
	}
	decode := func(field string) []byte {
		b, bad := text.DecodeString(field)
		err = errors.Join(err, bad)
		return b
	}
	for _, field := range r.Header[keyField] {
		d.Key = decode(field)
	}
	for _, field := range r.Header[headerField] {
		key, value, _ := strings.Cut(field, ":")
		d.Headers = append(d.Headers, client.Header{Key: string(decode(key)), Value: decode(value)})
	}
	for _, field := range r.Header[redeliveriesField] {
		n, bad := strconv.ParseInt(field, 10, 32)
		d.Redeliveries, err = int32(n), errors.Join(err, bad)
	}
	if err != nil {
		return err
	}
	d.Value = make([]byte, r.ContentLength)
	_, err = io.ReadFull(r.Body, d.Value)
	return err
}
