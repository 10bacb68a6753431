package testbed

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// erlangTimeout is longer than the second that a node waits for each of the others.
const erlangTimeout = 15 * time.Second

// progressQuery asks what "rabbitmq-queues quorum_status" and "stream_status" do, without
// the Erlang node that those start. It prints how far each replica has come, or -2.
const progressQuery = `Name = binary:decode_hex(<<"%s">>),
Far = fun(Key, Replica) -> case proplists:get_value(Key, Replica) of N when is_integer(N) -> N; _ -> -2 end end,
lists:flatten(io_lib:format("~w", [case %s of
	quorum -> [min(Far(<<"Last Written">>, R), Far(<<"Commit Index">>, R)) || R <- rabbit_quorum_queue:status(<<"/">>, Name)];
	stream -> [Far(offset, R) || R <- rabbit_stream_queue:status(<<"/">>, Name)]
end])).
`

// Settle waits until every replica of the first queue has what its leader had at the start.
func (r *rabbitRoles) Settle(ctx context.Context) error {
	goal := int64(-1)
	return until(ctx, func() error {
		leader, _, err := r.agreed(ctx, r.cluster.Nodes())
		if err != nil {
			return err
		}
		q, err := r.ask(ctx, leader)
		if err != nil || len(q.Replicas) == 1 {
			return err
		}
		progress, err := r.progress(ctx, leader, q.Name, q.Type)
		if err != nil {
			return fmt.Errorf("asking node %s how far the replicas are: %w", leader, err)
		}
		if len(progress) < len(q.Replicas) || slices.Min(progress) < -1 {
			return errors.New("a replica of the queue is not running")
		}
		if goal < 0 {
			goal = slices.Max(progress)
		}
		if behind := goal - slices.Min(progress); behind > 0 {
			return fmt.Errorf("a replica is %d entries behind", behind)
		}
		return nil
	})
}

func (r *rabbitRoles) progress(ctx context.Context, node, queue, queueType string) (progress []int64, err error) {
	n, err := r.cluster.node(node)
	if err != nil {
		return nil, err
	}
	if queueType != "quorum" && queueType != "stream" {
		return nil, fmt.Errorf("a queue of type %q does not tell", queueType)
	}
	ctx, cancel := context.WithTimeout(ctx, erlangTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.erlCall, "-address", n.otherAddresses[0], "-R", "-e")
	var out bytes.Buffer
	cmd.Stdin = strings.NewReader(fmt.Sprintf(progressQuery, hex.EncodeToString([]byte(queue)), queueType))
	// The cookie is in the node's home.
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "HOME="+n.dir), &out, &out
	if err := n.namespace.Do(cmd.Start); err != nil {
		return nil, err
	}
	err = cmd.Wait()
	// The answer has the form {ok, "[1,2,3]"}.
	_, list, _ := strings.Cut(out.String(), `{ok, "`)
	list, _, _ = strings.Cut(list, `"`)
	if err != nil || json.Unmarshal([]byte(list), &progress) != nil {
		return nil, errors.Join(err, fmt.Errorf("erl_call says %.200q", out.String()))
	}
	return progress, nil
}
