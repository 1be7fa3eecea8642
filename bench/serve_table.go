package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	"github.com/lakekit/lakekit/metadata"
)

const servedNamespace = "bench"

// A servedTable is a table on a REST server, with all that it should hold.
type servedTable struct {
	name     string
	original *metadata.Table
	last     *metadata.Snapshot // of the original

	mu       sync.Mutex
	appended []*metadata.Snapshot
	highest  int64 // sequence number among them
	refs     map[string]metadata.Ref
}

func (t *servedTable) path() string { return "namespaces/" + servedNamespace + "/tables/" + t.name }

// newServedTable registers a copy of a table with a history of real appends.
func (l *lab) newServedTable(s *restServer, snapshots int) (*servedTable, error) {
	history, err := l.filledTable(lakekit, smallRows, snapshots)
	if err != nil {
		return nil, err
	}
	_, file, err := l.copyMetadata(history, func(meta map[string]json.RawMessage) {
		meta["table-uuid"] = fmt.Appendf(nil, "%q", uuid.New())
		// The copies share the files in their logs.
		meta["properties"] = fmt.Appendf(nil, `{%q:"false"}`, metadata.DeleteAfterCommit.Key)
	})
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	t := &servedTable{name: filepath.Base(filepath.Dir(file))}
	if t.original, err = metadata.Parse(text); err != nil {
		return nil, err
	}
	if t.last, err = t.original.Head(metadata.Main); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(strings.TrimPrefix(t.original.MetadataLocation(), "file://"), 0o750); err != nil {
		return nil, err
	}
	t.refs = maps.Clone(t.original.Refs)
	_, err = s.client.connection().post("namespaces/"+servedNamespace+"/register",
		fmt.Appendf(nil, `{"name":%q,"metadata-location":%q}`, t.name, file))
	return t, err
}

// A head is where the main branch stands.
type head struct{ snapshot, sequence int64 }

// appendTo commits a snapshot as an engine does after an append. Its manifest list is named but not written, since
// that is the engine's work and no server reads it.
func (t *servedTable) appendTo(c *connection, parent head) (head, error) {
	s := *t.last
	s.ID, s.ParentID, s.SequenceNumber, s.TimestampMs = rand.Int64(), &parent.snapshot, parent.sequence+1, time.Now().UnixMilli()
	s.ManifestList = fmt.Sprintf("%s/snap-%d.avro", t.original.MetadataLocation(), s.ID)
	snapshot, _ := json.Marshal(s) // numbers and strings cannot fail
	_, err := c.post(t.path(), fmt.Appendf(nil,
		`{"requirements":[{"type":"assert-table-uuid","uuid":%q},{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":%d}],`+
			`"updates":[{"action":"add-snapshot","snapshot":%s},{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":%d}]}`,
		t.original.UUID, parent.snapshot, snapshot, s.ID))
	if err != nil {
		return parent, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.appended = append(t.appended, &s)
	if s.SequenceNumber > t.highest {
		t.highest, t.refs[metadata.Main] = s.SequenceNumber, metadata.Ref{SnapshotID: s.ID, Type: metadata.Branch}
	}
	return head{s.ID, s.SequenceNumber}, nil
}

func (t *servedTable) tag(c *connection, name string) error {
	_, err := c.post(t.path(), fmt.Appendf(nil,
		`{"requirements":[{"type":"assert-table-uuid","uuid":%q},{"type":"assert-ref-snapshot-id","ref":%q,"snapshot-id":null}],`+
			`"updates":[{"action":"set-snapshot-ref","ref-name":%[2]q,"type":"tag","snapshot-id":%d}]}`,
		t.original.UUID, name, t.last.ID))
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.refs[name] = metadata.Ref{SnapshotID: t.last.ID, Type: metadata.Tag}
	}
	return err
}

// checkReply compares the table in a server's reply with what it should hold.
func (t *servedTable) checkReply(reply []byte) error {
	var parts struct{ Metadata json.RawMessage }
	if err := json.Unmarshal(reply, &parts); err != nil {
		return err
	}
	got, err := metadata.Parse(parts.Metadata)
	if err != nil {
		return err
	}
	return t.check(got)
}

// checkStored does the same for what a server has put in its database and on disk.
func (l *lab) checkStored(s *restServer, tables []*servedTable) error {
	cat, err := catalog.Open(l.ctx, s.database)
	if err != nil {
		return err
	}
	defer cat.Close()
	for _, t := range tables {
		entry, err := cat.Load(l.ctx, catalog.Ident{Namespace: servedNamespace, Table: t.name})
		if err == nil {
			err = t.check(entry.Metadata)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check wants the original's snapshots and the acknowledged ones, no others, all in one line.
func (t *servedTable) check(got *metadata.Table) error {
	want, err := snapshotsOf(t.original)
	if err != nil {
		return err
	}
	for _, s := range t.appended {
		want[s.SequenceNumber] = s
	}
	found, err := snapshotsOf(got)
	switch {
	case err != nil:
		return err
	case len(want) != int(t.last.SequenceNumber)+len(t.appended):
		return fmt.Errorf("%s: two commits on one parent were acknowledged", t.name)
	case got.UUID != t.original.UUID, !got.Schema().Equals(t.original.Schema()):
		return fmt.Errorf("%s has another UUID or schema", t.name)
	case !reflect.DeepEqual(found, want):
		return fmt.Errorf("%s has %d snapshots, which are not the %d that were committed", t.name, len(found), len(want))
	case !reflect.DeepEqual(got.Refs, t.refs):
		return fmt.Errorf("%s has the refs %v, want %v", t.name, got.Refs, t.refs)
	}
	return nil
}

// snapshotsOf returns a table's snapshots by sequence number.
func snapshotsOf(meta *metadata.Table) (map[int64]*metadata.Snapshot, error) {
	all := map[int64]*metadata.Snapshot{}
	for s, err := range meta.Snapshots() {
		if err != nil {
			return nil, err
		}
		if all[s.SequenceNumber] != nil {
			return nil, fmt.Errorf("two snapshots have the sequence number %d", s.SequenceNumber)
		}
		all[s.SequenceNumber] = s
	}
	return all, nil
}
