// Package rabbitinfo owns asking a RabbitMQ node what a queue is, and where.
// AMQP 0-9-1 has no way to, so it speaks AMQP 1.0, which RabbitMQ 4 serves on
// the same port with no plugin.
package rabbitinfo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/go-amqp"
)

const managementNode = "/management"

// ErrNoQueue means that the node knows no such queue.
var ErrNoQueue = errors.New("there is no such queue")

// Login says who asks, and about which virtual host.
type Login struct{ User, Password, VirtualHost string }

// Queue is a node's description of a queue.
type Queue struct {
	Name string
	// Type is classic, quorum or stream.
	Type    string
	Durable bool
	// Leader and Replicas are Erlang node names. Leader is empty if there is none.
	Leader   string
	Replicas []string
	// Arguments are those that it was declared with. Policies are not among them.
	Arguments map[string]string
}

// Session is one connection, for one goroutine at a time.
type Session struct {
	transport net.Conn
	conn      *amqp.Conn
	requests  *amqp.Sender
	replies   *amqp.Receiver
}

// Open takes over the transport, even if it fails.
func Open(ctx context.Context, transport net.Conn, login Login) (*Session, error) {
	s := &Session{transport: transport}
	defer context.AfterFunc(ctx, func() { _ = transport.Close() })()
	if err := s.attach(ctx, login); err != nil {
		_ = transport.Close()
		return nil, fmt.Errorf("opening an AMQP 1.0 management session: %w", err)
	}
	return s, nil
}

func (s *Session) attach(ctx context.Context, login Login) (err error) {
	s.conn, err = amqp.NewConn(ctx, s.transport, &amqp.ConnOptions{
		HostName: "vhost:" + login.VirtualHost, SASLType: amqp.SASLTypePlain(login.User, login.Password),
	})
	if err != nil {
		return err
	}
	session, err := s.conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	// Two links with one name are a pair: replies to the first come by the second.
	const name = "brokerlab"
	paired, settled, first := map[string]any{"paired": true}, amqp.SenderSettleModeSettled.Ptr(), amqp.ReceiverSettleModeFirst.Ptr()
	// The node ends a session whose reply would have to wait for credit. So the
	// replies are attached first, and their credit is ahead of any request.
	s.replies, err = session.NewReceiver(ctx, managementNode, &amqp.ReceiverOptions{
		Name: name, Properties: paired, TargetAddress: managementNode, RequestedSenderSettleMode: settled, SettlementMode: first, Credit: 100,
	})
	if err != nil {
		return err
	}
	s.requests, err = session.NewSender(ctx, managementNode, &amqp.SenderOptions{
		Name: name, Properties: paired, SourceAddress: managementNode, SettlementMode: settled, RequestedReceiverSettleMode: first,
	})
	return err
}

// Version is the node's own account of it.
func (s *Session) Version() string {
	version, _ := s.conn.Properties()["version"].(string)
	return version
}

// Queue describes the queue with this name.
func (s *Session) Queue(ctx context.Context, name string) (Queue, error) {
	path := "/queues/" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	reply, err := s.get(ctx, path)
	if err != nil {
		return Queue{}, fmt.Errorf("asking about queue %s: %w", name, err)
	}
	fields, _ := reply.Value.(map[string]any)
	if reply.Properties == nil || reply.Properties.Subject == nil {
		return Queue{}, fmt.Errorf("asking about queue %s: the answer has no status", name)
	} else if status := *reply.Properties.Subject; status == "404" {
		return Queue{}, fmt.Errorf("%w: %s", ErrNoQueue, name)
	} else if status != "200" || fields == nil {
		return Queue{}, fmt.Errorf("asking about queue %s: status %s: %v", name, status, reply.Value)
	}
	return queueOf(fields), nil
}

func (s *Session) get(ctx context.Context, path string) (*amqp.Message, error) {
	request := &amqp.Message{
		Properties: &amqp.MessageProperties{MessageID: path, To: &path, Subject: new("GET"), ReplyTo: new("$me")},
		Value:      amqp.Null{},
	}
	if err := s.requests.Send(ctx, request, nil); err != nil {
		return nil, err
	}
	return s.replies.Receive(ctx, nil)
}

func queueOf(fields map[string]any) Queue {
	q := Queue{Arguments: map[string]string{}}
	q.Name, _ = fields["name"].(string)
	q.Type, _ = fields["type"].(string)
	q.Durable, _ = fields["durable"].(bool)
	q.Leader, _ = fields["leader"].(string)
	replicas, _ := fields["replicas"].([]string)
	q.Replicas = slices.Sorted(slices.Values(replicas))
	arguments, _ := fields["arguments"].(map[string]any)
	for name, value := range arguments {
		q.Arguments[name] = fmt.Sprint(value)
	}
	return q
}

// Close says goodbye if the node hears it before the context ends.
func (s *Session) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { _ = s.transport.Close() })()
	_ = s.conn.Close()
}
