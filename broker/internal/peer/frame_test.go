package peer

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func TestFramesComeBackAsTheyWere(t *testing.T) {
	payloads := [][]byte{[]byte("one"), {}, bytes.Repeat([]byte("abc"), readStepBytes), []byte("last")}
	var stream, buf []byte
	for _, payload := range payloads {
		stream = AppendFrame(stream, payload)
	}
	r := bytes.NewReader(stream)
	for i, want := range payloads {
		var err error
		if buf, err = ReadFrame(r, buf, len(want)); err != nil || !bytes.Equal(buf, want) {
			t.Fatalf("frame %d: %d bytes, %v", i, len(buf), err)
		}
	}
	if _, err := ReadFrame(r, buf, 1); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestBadFramesAreErrors(t *testing.T) {
	frame := AppendFrame(nil, []byte("payload"))
	if _, err := ReadFrame(bytes.NewReader(frame), nil, len("payload")-1); err == nil {
		t.Error("read a frame beyond the limit")
	}
	for length := 1; length < len(frame); length++ {
		if _, err := ReadFrame(bytes.NewReader(frame[:length]), nil, len(frame)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: %v", length, err)
		}
	}
}
