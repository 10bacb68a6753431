package nats

import "testing"

func TestBothFormsOfAnAcknowledgementSubject(t *testing.T) {
	for _, subject := range []string{"$JS.ACK.stream.consumer.2.30.400.1700000000.5", "$JS.ACK._.account.stream.consumer.2.30.400.1700000000.5"} {
		if got := receiptOf(subject); got != (receipt{deliveries: 2, streamSequence: 30, consumerSequence: 400}) {
			t.Errorf("%s gives %+v", subject, got)
		}
	}
}
