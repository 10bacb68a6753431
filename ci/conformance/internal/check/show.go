package check

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxShownElements = 12
	maxShownBytes    = 48
	maxShownText     = 4000
)

// exchange is a request and, if one came, its reply.
type exchange struct {
	address  string
	request  kmsg.Request
	version  int16
	response kmsg.Response
	// raw describes a request that was written as bytes.
	raw string
}

func (e exchange) describe() (request, response string) {
	switch {
	case e.request != nil:
		request = fmt.Sprintf("%s v%d to %s %s", kmsg.NameForKey(e.request.Key()), e.version, e.address, show(e.request))
	case e.raw != "":
		request = e.raw + " to " + e.address
	}
	if e.response != nil {
		response = show(e.response)
	}
	return request, response
}

// show writes a value on one line of bounded length, with error codes by name.
func show[T any](value T) string {
	var b strings.Builder
	showValue(&b, "", reflect.ValueOf(value))
	if b.Len() > maxShownText {
		return strings.ToValidUTF8(b.String()[:maxShownText], "") + "…"
	}
	return b.String()
}

func showValue(b *strings.Builder, field string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Invalid:
		b.WriteString("null")
	case reflect.Pointer, reflect.Interface:
		showValue(b, field, v.Elem())
	case reflect.String:
		b.WriteString(strconv.Quote(v.String()))
	case reflect.Struct:
		showStruct(b, v)
	case reflect.Slice, reflect.Array:
		showList(b, v)
	default:
		if strings.HasSuffix(field, "ErrorCode") && v.CanInt() {
			b.WriteString(codeName(int16(v.Int())))
		} else {
			fmt.Fprint(b, v)
		}
	}
}

func showStruct(b *strings.Builder, v reflect.Value) {
	b.WriteByte('{')
	separator := ""
	for i := range v.NumField() {
		if name := v.Type().Field(i).Name; name != "UnknownTags" && (name != "Version" || i > 0) {
			b.WriteString(separator + name + ": ")
			showValue(b, name, v.Field(i))
			separator = ", "
		}
	}
	b.WriteByte('}')
}

func showList(b *strings.Builder, v reflect.Value) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		showBytes(b, v)
		return
	}
	b.WriteByte('[')
	for i := range min(v.Len(), maxShownElements) {
		if i > 0 {
			b.WriteString(", ")
		}
		showValue(b, "", v.Index(i))
	}
	if v.Len() > maxShownElements {
		fmt.Fprintf(b, ", and %d more", v.Len()-maxShownElements)
	}
	b.WriteByte(']')
}

func showBytes(b *strings.Builder, v reflect.Value) {
	data := make([]byte, min(v.Len(), maxShownBytes))
	for i := range data {
		data[i] = byte(v.Index(i).Uint())
	}
	switch {
	case v.Kind() == reflect.Slice && v.IsNil():
		b.WriteString("null")
	case v.Len() > maxShownBytes:
		fmt.Fprintf(b, "%d bytes", v.Len())
	case utf8.Valid(data) && !strings.ContainsFunc(string(data), unicode.IsControl):
		b.WriteString(strconv.Quote(string(data)))
	default:
		b.WriteString("0x" + hex.EncodeToString(data))
	}
}
