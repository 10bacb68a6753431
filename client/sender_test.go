package client_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// producer keeps what it is sent, and answers at once if it has an outcome.
type producer struct {
	done    client.Completion
	outcome history.Outcome
	tokens  []uint32
	sent    []client.Message
}

func (p *producer) Send(token uint32, m client.Message) {
	p.tokens, p.sent = append(p.tokens, token), append(p.sent, m)
	if p.outcome != 0 {
		p.end(len(p.sent)-1, p.outcome)
	}
}

func (p *producer) end(i int, outcome history.Outcome) {
	var err error
	if outcome != history.OK {
		err = errFault
	}
	p.done(p.tokens[i], history.Position{}, outcome, err)
}

func (p *producer) Close() {}

func (p *producer) sender(t *testing.T, limit client.Buffer) *client.Sender {
	t.Helper()
	s, err := client.NewSender(t.Context(), func(_ context.Context, done client.Completion) (client.Producer, error) {
		p.done = done
		return p, nil
	}, limit)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestASenderBlocksWhileItsBufferIsFull(t *testing.T) {
	for _, c := range []struct {
		limit client.Buffer
		room  int
	}{{client.Buffer{Messages: 3}, 3}, {client.Buffer{Bytes: 25}, 2}, {client.Buffer{Bytes: 1}, 1}} {
		synctest.Test(t, func(t *testing.T) {
			p, m := new(producer), client.Message{Key: make([]byte, 4), Value: make([]byte, 4), Headers: []client.Header{{Key: "h", Value: []byte{1}}}}
			s := p.sender(t, c.limit)
			for range 10 {
				_ = s.Send(briefly(t), m)
			}
			if len(p.sent) != c.room {
				t.Fatalf("%+v took %d messages, want %d", c.limit, len(p.sent), c.room)
			}
			go func() { synctest.Wait(); p.end(0, history.OK) }()
			if err := s.Send(briefly(t), m); err != nil {
				t.Errorf("once there is room: %v", err)
			}
		})
	}
}

func TestFlushWaitsAndReportsEachFailureOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(producer)
		s := p.sender(t, client.Buffer{})
		_, _ = s.Send(t.Context(), client.Message{}), s.Send(t.Context(), client.Message{})
		p.end(0, history.Unknown)
		for _, want := range []error{context.DeadlineExceeded, errFault, nil} {
			if err := s.Flush(briefly(t)); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			if errors.Is(want, context.DeadlineExceeded) {
				p.end(1, history.OK)
			}
		}
		if s.Close(); s.Send(t.Context(), client.Message{}) == nil {
			t.Error("a closed sender took a message")
		}
	})
}

func TestASenderCopiesAndKeepsNilApartFromEmpty(t *testing.T) {
	p, reused := new(producer), []byte("ab")
	s := p.sender(t, client.Buffer{})
	_ = s.Send(t.Context(), client.Message{Destination: 1, Key: reused, Headers: []client.Header{{Key: "h", Value: reused}}})
	_ = s.Send(t.Context(), client.Message{Value: []byte{}})
	clear(reused)
	want := []client.Message{{Destination: 1, Key: []byte("ab"), Headers: []client.Header{{Key: "h", Value: []byte("ab")}}}, {Value: []byte{}}}
	if !reflect.DeepEqual(p.sent, want) {
		t.Errorf("sent %#v", p.sent)
	}
}

func TestASenderAllocatesNothingOnceWarm(t *testing.T) {
	p, m := &producer{outcome: history.OK}, client.Message{Value: make([]byte, 1024)}
	s := p.sender(t, client.Buffer{})
	if n := testing.AllocsPerRun(100, func() { p.tokens, p.sent = p.tokens[:0], p.sent[:0]; _ = s.Send(t.Context(), m) }); n > 0 {
		t.Errorf("a send allocates %v times", n)
	}
}
