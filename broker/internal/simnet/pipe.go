package simnet

import (
	"bytes"
	"time"
)

// bufferBytes bounds what one direction of a connection holds, on its way or unread.
const bufferBytes = 256 << 10

// pipe is one direction of a connection. Packets move only when somebody looks.
type pipe struct {
	route    *route
	buffer   bytes.Buffer // the bytes that have arrived, and then those of inFlight
	arrived  int
	inFlight []packet
	end      error // how the stream ended, once that has arrived
	changed  signal
}

// packet carries bytes, or the end of the stream.
type packet struct {
	due   time.Time
	bytes int
	end   error
}

func (p *pipe) send(data []byte) {
	p.buffer.Write(data)
	p.launch(packet{bytes: len(data)})
}

func (p *pipe) finish(end error) { p.launch(packet{end: end}) }

func (p *pipe) launch(next packet) {
	next.due = time.Now().Add(p.route.delay)
	p.inFlight = append(p.inFlight, next)
	p.advance()
	p.changed.broadcast()
}

// advance lets the packets arrive that are due, in order, and returns when the next one is.
func (p *pipe) advance() (next time.Time) {
	for !p.route.blocked && len(p.inFlight) > 0 {
		first := p.inFlight[0]
		if !passed(first.due) {
			return first.due
		}
		p.arrived, p.end, p.inFlight = p.arrived+first.bytes, first.end, p.inFlight[1:]
	}
	return time.Time{}
}

// resend starts the packets that a block has held on their way again.
func (p *pipe) resend() {
	for i := range p.inFlight {
		p.inFlight[i].due = time.Now().Add(p.route.delay)
	}
	p.changed.broadcast()
}

func (p *pipe) loseInFlight() {
	p.buffer.Truncate(p.arrived)
	p.inFlight = nil
}
