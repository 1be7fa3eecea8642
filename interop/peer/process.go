package peer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
)

type request struct {
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args"`
}

type reply struct {
	Result any    `json:"result"`
	Error  string `json:"error"`
}

// Process is a child that answers calls, one at a time. It is safe for concurrent use.
type Process struct {
	mu      sync.Mutex
	cmd     *exec.Cmd
	input   io.WriteCloser
	replies *json.Decoder
	log     string // the file that takes standard error, shown only if the child dies
}

// Start runs cmd, which must speak the line protocol.
func Start(cmd *exec.Cmd) (*Process, error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp("", "lakekit-peer-*.log")
	if err != nil {
		return nil, err
	}
	cmd.Stderr = log
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(log.Name()))
	}
	return &Process{cmd: cmd, input: input, replies: json.NewDecoder(output), log: log.Name()}, nil
}

// Call sends args to the child's operation op, and decodes the answer into result, which may be nil.
func (p *Process) Call(op string, args, result any) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := reply{Result: result}
	if err = json.NewEncoder(p.input).Encode(request{Op: op, Args: encoded}); err == nil {
		err = p.replies.Decode(&answer)
	}
	if err != nil {
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s gave no answer to %s: %w\n%s", p.cmd, op, err, log[max(0, len(log)-4096):])
	}
	if answer.Error != "" {
		return fmt.Errorf("%s: %s", op, answer.Error)
	}
	return nil
}

// PID returns the child's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Close ends the child's input and waits for it to exit.
func (p *Process) Close() error {
	return errors.Join(p.input.Close(), p.cmd.Wait(), os.Remove(p.log))
}

// Serve answers the calls on standard input until it ends.
func Serve[Args, Result any](ops map[string]func(Args) (Result, error)) error {
	answer := func(call request) (result Result, err error) {
		op, ok := ops[call.Op]
		if !ok {
			return result, errors.ErrUnsupported
		}
		var args Args
		if err := json.Unmarshal(call.Args, &args); err != nil {
			return result, err
		}
		return op(args)
	}
	calls, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for calls.More() {
		var call request
		if err := calls.Decode(&call); err != nil {
			return err
		}
		result, err := answer(call)
		out := reply{Result: result}
		if err != nil {
			out = reply{Error: err.Error()}
		}
		if err := replies.Encode(out); err != nil {
			return err
		}
	}
	return nil
}
