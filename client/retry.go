package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxErrorBytes keeps a long error from making a dead letter too large to send.
const maxErrorBytes = 1024

var errDamaged = errors.New("the message failed the system's checksum")

// Retry tries each message several times, and then gives it up as a dead letter.
// It waits in place, which keeps the order and holds up what is behind.
type Retry struct {
	// Attempts counts the first too. Zero means 3.
	Attempts int
	// Backoff is the first wait, which doubles up to MaxBackoff. Zero means 100 ms and 5 s.
	Backoff, MaxBackoff time.Duration
	// DeadLetters sends to Destination. In a Stage it is Transform's out. If it is
	// nil, a message that runs out of attempts ends the loop.
	DeadLetters *Sender
	Destination int32
}

// Handler returns one that succeeds only when each message was processed or its
// dead letter acknowledged, so that AtLeastOnce commits nothing before that.
//
// A dead letter has the message's key, value and headers, and the headers
// dead-letter-error, -attempts, -partition and -offset. The attempts include
// its Redeliveries. A Damaged delivery is not processed,
// and becomes a dead letter with those alone.
func (r Retry) Handler(process func(context.Context, Delivery) error) Handler {
	return func(ctx context.Context, batch []Delivery) error {
		buried := false
		for _, d := range batch {
			attempts, err := r.try(ctx, d, process)
			switch {
			case err == nil:
				continue
			case ctx.Err() != nil:
				// Being stopped is no fault of the message.
				return ctx.Err()
			case r.DeadLetters == nil:
				return fmt.Errorf("giving up on offset %d of partition %d after %d attempts: %w", d.At.Offset, d.At.Partition, attempts, err)
			}
			if err := r.DeadLetters.Send(ctx, r.deadLetter(d, attempts, err)); err != nil {
				return fmt.Errorf("sending a dead letter: %w", err)
			}
			buried = true
		}
		if buried {
			if err := r.DeadLetters.Flush(ctx); err != nil {
				return fmt.Errorf("sending dead letters: %w", err)
			}
		}
		return nil
	}
}

func (r Retry) try(ctx context.Context, d Delivery, process func(context.Context, Delivery) error) (attempts int, err error) {
	if d.Damaged {
		return 0, errDamaged
	}
	longest := cmp.Or(r.MaxBackoff, max(r.Backoff, 5*time.Second))
	wait := min(cmp.Or(r.Backoff, 100*time.Millisecond), longest)
	for attempts = 1; ; attempts++ {
		if err = process(ctx, d); err == nil || attempts >= cmp.Or(r.Attempts, 3) || sleep(ctx, wait) != nil {
			return attempts, err
		}
		wait += min(wait, longest-wait)
	}
}

func (r Retry) deadLetter(d Delivery, attempts int, cause error) Message {
	text := cause.Error()
	text = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
	return Message{Destination: r.Destination, Key: d.Key, Value: d.Value, Headers: append(slices.Clip(d.Headers),
		Header{"dead-letter-error", []byte(text)},
		Header{"dead-letter-attempts", []byte(strconv.Itoa(attempts + int(d.Redeliveries)))},
		Header{"dead-letter-partition", []byte(strconv.Itoa(int(d.At.Partition)))},
		Header{"dead-letter-offset", []byte(strconv.FormatInt(d.At.Offset, 10))},
	)}
}
