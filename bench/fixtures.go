package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/interop/peer"
)

const (
	fullRows  = 5_000_000
	batchRows = 65_536
)

// An input is a file of orders to append.
type input struct {
	path   string
	digest job.Digest
}

func (l *lab) input(rows int) (input, error) { return l.inputInBatches(rows, batchRows) }

func (l *lab) inputInBatches(rows, batchRows int) (input, error) {
	return once(l, fmt.Sprint(rows, " orders in batches of ", batchRows), func() (input, error) {
		return l.save(orders.Batches(rows, batchRows, job.Seed))
	})
}

func (l *lab) save(batches []arrow.RecordBatch) (in input, err error) {
	file, err := os.CreateTemp(l.scratch, "*.arrows")
	if err != nil {
		return in, err
	}
	in.path = file.Name()
	stream := ipc.NewWriter(file)
	for _, batch := range batches {
		in.digest.AddBatch(batch, true)
		err = errors.Join(err, stream.Write(batch))
	}
	return in, errors.Join(err, stream.Close(), file.Close())
}

// appendTo returns the arguments that append the input once.
func (in input) appendTo(lake peer.Lake) job.Args {
	return job.Args{Lake: lake, Input: in.path, Count: int(in.digest.Rows), Steps: 1}
}

// createTable makes a lake in dir with an empty table of orders, so that all engines write to the same definition.
func (l *lab) createTable(dir, partitionBy string) (peer.Lake, error) {
	lake := peer.LocalLake(dir)
	if partitionBy == "" {
		return lake, l.createIn(lake)
	}
	return lake, l.createIn(lake, "--partition", partitionBy)
}

// createIn makes the table of orders, with more flags for lakectl.
func (l *lab) createIn(lake peer.Lake, flags ...string) error {
	return l.lakectlIn(lake, append([]string{"create", job.Table, "--schema", orders.DDL}, flags...)...)
}

func (l *lab) lakectlIn(lake peer.Lake, args ...string) error {
	cmd, err := l.program(lakectl, append(args, "--warehouse", lake.Warehouse, "--catalog", "default")...)
	if err != nil {
		return err
	}
	cmd.Env = append(os.Environ(), "LAKEKIT_URI="+lake.URI) // not a flag, since it may hold a password
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("lakectl %s: %w: %s", args[0], err, out)
	}
	return nil
}

// newTable is createTable in a new scratch folder.
func (l *lab) newTable(partitionBy string) (peer.Lake, error) {
	dir, err := os.MkdirTemp(l.scratch, "lake-")
	if err != nil {
		return peer.Lake{}, err
	}
	return l.createTable(dir, partitionBy)
}

// filledTable returns a table to which an engine has appended the same orders some times.
func (l *lab) filledTable(writer engine, rows, times int) (peer.Lake, error) {
	return once(l, fmt.Sprintf("%s's table of %d x %d orders", writer, times, rows), func() (peer.Lake, error) {
		in, err := l.input(rows)
		if err != nil {
			return peer.Lake{}, err
		}
		lake, err := l.newTable("")
		if err != nil {
			return lake, err
		}
		a := in.appendTo(lake)
		a.Steps = times
		_, err = l.call(writer, "append", a)
		return lake, err
	})
}

// copyOf returns a table that has the same manifests, but writes and deletes only in a scratch folder.
func (l *lab) copyOf(original peer.Lake) (peer.Lake, error) {
	lake, file, err := l.copyMetadata(original, func(meta map[string]json.RawMessage) { delete(meta, "metadata-log") })
	if err != nil {
		return lake, err
	}
	return lake, l.lakectlIn(lake, "register", job.Table, file)
}

// copyMetadata writes a table's last metadata, edited, into a new lake that has no catalog yet.
func (l *lab) copyMetadata(original peer.Lake, edit func(map[string]json.RawMessage)) (lake peer.Lake, file string, err error) {
	versions, err := job.Files(original, ".metadata.json")
	if err != nil {
		return lake, "", err
	}
	text, err := os.ReadFile(versions[len(versions)-1].Path)
	if err != nil {
		return lake, "", err
	}
	var meta map[string]json.RawMessage
	if err := json.Unmarshal(text, &meta); err != nil {
		return lake, "", err
	}
	dir, err := os.MkdirTemp(l.scratch, "copy-")
	if err != nil {
		return lake, "", err
	}
	lake = peer.LocalLake(dir)
	meta["location"], _ = json.Marshal(lake.Warehouse + "/orders") // a string cannot fail
	edit(meta)
	if text, err = json.Marshal(meta); err != nil {
		return lake, "", err
	}
	file = filepath.Join(dir, "00000-"+uuid.NewString()+".metadata.json") // the only form that iceberg-go commits on
	return lake, file, os.WriteFile(file, text, 0o600)
}

// checkRead has an engine digest what a scan returns.
func (l *lab) checkRead(e engine, a job.Args, want job.Digest) error {
	a.Verify, a.WarmUp, a.Steps = true, 0, 1
	got, err := l.call(e, "scan", a)
	if err == nil && got.Digest != want {
		err = fmt.Errorf("wrong rows: %s read %+v, but the source is %+v", e, got.Digest, want)
	}
	return err
}

// checkWritten has an engine other than the writer read a table back.
func (l *lab) checkWritten(writer engine, lake peer.Lake, want job.Digest) error {
	reader := lakekit
	if writer == lakekit {
		reader = icebergGo
	}
	return l.checkRead(reader, job.Args{Lake: lake}, want)
}
