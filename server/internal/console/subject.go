package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/table"
)

// A subject is the table that a page is about.
type subject struct {
	*catalog.Entry
	// ID is the name by which links find it.
	ID     string
	handle *table.Table
	zone   *time.Location
}

// open says the same of a table that the principal may not read as of one that is not there.
func (c *console) open(ctx context.Context, name string) (*subject, error) {
	ident, err := catalog.ParseIdent(name)
	if err != nil {
		return nil, err
	}
	missing := fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	if !access.From(ctx).CanRead(ident.Namespace) {
		return nil, missing
	}
	s := &subject{ID: name}
	if s.handle, err = table.Open(ctx, c.catalog, name, table.MemoryBudget(pageBudget)); catalog.IsMissing(err) {
		return nil, missing
	} else if err != nil {
		return nil, err
	}
	if s.Entry, err = s.handle.Entry(ctx); err != nil {
		return nil, err
	}
	if s.zone, err = metadata.Timezone.Get(s.Metadata.Properties); err != nil {
		return nil, err
	}
	return s, nil
}

// Moment returns a time in the table's zone, as the field "At" takes it.
func (s *subject) Moment(at time.Time) string { return at.In(s.zone).Format(wording.MomentLayout) }

// Clock returns a time in the table's zone, to the second.
func (s *subject) Clock(at time.Time) string { return at.In(s.zone).Format(time.DateTime) }

// Zone names the zone of [subject.Clock].
func (s *subject) Zone() string { return s.zone.String() }

// Snapshots counts the snapshots of every branch.
func (s *subject) Snapshots() int64 { return int64(s.Metadata.NumSnapshots()) }

// Updated returns the time of the last change of any kind.
func (s *subject) Updated() time.Time { return time.UnixMilli(s.Metadata.LastUpdatedMs) }

// mostSuggestions bounds the branches and tags that a form offers. Any can be typed.
const mostSuggestions = 100

// RefNames returns the branches and tags that a form offers.
func (s *subject) RefNames() []string {
	names := slices.Sorted(maps.Keys(s.Metadata.Refs))
	names = slices.DeleteFunc(names, func(name string) bool { return plain(name) != name })
	return names[:min(len(names), mostSuggestions)]
}

// rowCount returns how many rows main has, or -1 if only a scan can tell.
func (s *subject) rowCount(ctx context.Context) (int64, error) {
	for head, err := range s.handle.Scan().Commits(ctx) {
		return head.TotalRows, err
	}
	return 0, nil
}

// scan returns the scan that a page's form asks for, and the snapshot that it reads.
func (p *page) scan(ctx context.Context, opts ...table.ScanOption) (*table.Scan, *metadata.Snapshot, error) {
	if at := p.Param("at"); strings.TrimSpace(at) != "" {
		if _, isRef := p.Table.Metadata.Refs[at]; !isRef {
			at = strings.TrimSpace(at)
		}
		opts = append(opts, table.At(at))
	}
	if where := p.Param("where"); strings.TrimSpace(where) != "" {
		opts = append(opts, table.Where(where))
	}
	// This binds the form to the metadata, which has just been read.
	scan := p.Table.handle.Scan(opts...)
	snap, err := scan.Snapshot(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, metadata.ErrInvalid) {
		err = statusError{http.StatusBadRequest, err}
	}
	return scan, snap, err
}

// A setting is a property, or a line of a snapshot's summary.
type setting struct{ Key, Value string }

// settings leaves out writers' records and checks, which are JSON and are shown in words.
func settings(properties map[string]string) (list []setting) {
	safe := wording.RedactProperties(properties)
	for _, key := range slices.Sorted(maps.Keys(safe)) {
		if !table.IsWriterProperty(key) && !table.IsCheckProperty(key) {
			list = append(list, setting{key, safe[key]})
		}
	}
	return list
}
