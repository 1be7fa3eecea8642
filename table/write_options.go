package table

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/lakekit/lakekit/metadata"
)

// A WriteOption configures one write. Given to a handle as an [Option], it
// configures each write of that handle.
type WriteOption func(w *writeSettings)

func (o WriteOption) configure(s *settings) { s.writes = append(s.writes, o) }

type writeSettings struct {
	branch            string
	labels            map[string]string
	sources           Sources
	batch             *WriterRecord
	next              *nextBatch
	follows           *string // the checkpoint of the batch before
	dryRun            bool
	allowEmpty, force bool                               // of an overwrite
	audit             func(context.Context, *Scan) error // of a publish
	retry             retryPolicy
}

func (s *settings) writeWith(opts []WriteOption) writeSettings {
	w := writeSettings{branch: metadata.Main, labels: map[string]string{}}
	for _, opt := range slices.Concat(s.writes, opts) {
		opt(&w)
	}
	return w
}

func (t *Table) writeSettings(meta *metadata.Table, opts []WriteOption) (w writeSettings, err error) {
	w = t.settings.writeWith(opts)
	for key, value := range w.labels {
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return w, fmt.Errorf("label %q has no name, or is not UTF-8", key)
		}
	}
	if w.next != nil {
		if w.batch != nil {
			return w, fmt.Errorf("a write cannot be a batch of both %q and %q", w.batch.Writer, w.next.writer)
		}
		w.batch = &WriterRecord{Writer: w.next.writer} // the rest is settled by each attempt
	}
	if w.batch != nil {
		if err := w.batch.check(); err != nil {
			return w, err
		}
	}
	if err := checkRef(meta, metadata.Branch, w.branch); err != nil {
		return w, err
	}
	w.retry, err = retryPolicyOf(meta.Properties)
	return w, err
}

// Label keeps a key and a value in the write's snapshot, where [Table.History]
// shows them.
func Label(key, value string) WriteOption {
	return func(w *writeSettings) { w.labels[key] = value }
}

// OnBranch writes to a branch that [Table.CreateBranch] made, instead of main.
func OnBranch(name string) WriteOption { return func(w *writeSettings) { w.branch = name } }

// onMain overrides a handle's branch, for changes that name their own.
var onMain = OnBranch(metadata.Main)

// DryRun works a change out and reports it, but commits nothing.
func DryRun() WriteOption { return func(w *writeSettings) { w.dryRun = true } }

// noBatch overrides a handle's batch, which stands for rows, in a commit that brings none.
func noBatch(w *writeSettings) { w.batch, w.next = nil, nil }
