package table

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/lakekit/lakekit/metadata"
)

// A consumer's position is a table property: this and its name, set to a snapshot ID.
const consumerPrefix = "lakekit.consumer."

var (
	// ErrPositionLost reports a position that has expired or was rolled back, so that
	// the changes since then cannot be told.
	ErrPositionLost = errors.New("the position is lost")
	// ErrNoConsumer reports a consumer that the table does not have.
	ErrNoConsumer = errors.New("no such consumer")
)

// A Consumer is a named reader of the changes to main.
type Consumer struct {
	Name string
	// SnapshotID is the last that it acknowledged.
	SnapshotID int64
	// Behind counts the commits since then.
	Behind int
	// Lost is nil unless its position is lost, and then says why.
	Lost error
}

// ChangesFor returns the changes that a consumer has not acknowledged, up to the
// latest state unless an option names an earlier [Point]. For a new consumer, that is
// every row. They come again until [Changes.Ack] moves it on, and fail with
// [ErrPositionLost] rather than leave any out.
func (t *Table) ChangesFor(consumer string, opts ...ScanOption) *Changes {
	return &Changes{consumer: &consumer, scan: t.Scan(opts...)}
}

// Ack moves the consumer of [Table.ChangesFor] past these changes.
func (c *Changes) Ack(ctx context.Context) error {
	t := c.scan.table
	if c.consumer == nil {
		return t.named(errors.New("only the changes of a consumer can be acknowledged"))
	}
	c.mu.Lock()
	q := c.query
	c.mu.Unlock()
	switch {
	case q == nil:
		return t.named(errors.New("the changes cannot be acknowledged before they are read"))
	case c.scan.limit != math.MaxInt64:
		return t.named(errors.New("changes with a limit cannot be acknowledged, since the rest would be skipped"))
	case q.snapshot == nil:
		return nil
	}
	return t.Ack(ctx, *c.consumer, q.snapshot.ID)
}

// Ack records that a consumer has dealt with the changes up to a snapshot of main,
// and makes the consumer if it is new. One that is already there or further stays.
func (t *Table) Ack(ctx context.Context, consumer string, snapshotID int64) error {
	_, err := t.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, _ *Tx) error {
		meta, err := a.metadata()
		if err != nil {
			return err
		}
		_, behind, err := consumerPosition(meta, consumer)
		if err != nil {
			return err
		}
		_, left, err := positionOnMain(meta, snapshotID)
		if err != nil {
			return fmt.Errorf("consumer %q cannot be moved there: %w", consumer, err)
		}
		if _, exists := meta.Properties[consumerPrefix+consumer]; !exists || left < behind {
			a.placeConsumer(consumer, snapshotID)
		}
		return nil
	})
	return err
}

func (a *attempt) placeConsumer(name string, snapshotID int64) {
	a.requireRef(metadata.Main)
	// An expiry that comes first does not know of the consumer.
	if a.base.Metadata.HasSnapshot(snapshotID) {
		a.require(metadata.AssertSnapshotExists{SnapshotID: snapshotID})
	}
	a.require(metadata.AssertThat{Holds: func(latest *metadata.Table) error {
		if latest == a.base.Metadata { // which the caller has judged
			return nil
		}
		if _, _, err := positionOnMain(latest, snapshotID); err != nil {
			return fmt.Errorf("%w: %w", metadata.ErrConflict, err)
		}
		return nil
	}})
	a.update(metadata.SetProperties{Updates: map[string]string{consumerPrefix + name: strconv.FormatInt(snapshotID, 10)}})
}

// DropConsumer forgets a consumer's position.
func (t *Table) DropConsumer(ctx context.Context, name string) error {
	_, err := t.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, _ *Tx) error {
		meta, err := a.metadata()
		if err != nil {
			return err
		}
		if _, exists := meta.Properties[consumerPrefix+name]; !exists {
			return fmt.Errorf("%w: %q", ErrNoConsumer, name)
		}
		a.update(metadata.RemoveProperties{Removals: []string{consumerPrefix + name}})
		return nil
	})
	return err
}

// Consumers returns the table's consumers, in order of name.
func (t *Table) Consumers(ctx context.Context) (consumers []Consumer, err error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range suffixes(entry.Metadata.Properties, consumerPrefix) {
		c := Consumer{Name: name}
		if c.SnapshotID, c.Lost = storedPosition(entry.Metadata, name); c.Lost == nil {
			_, c.Behind, c.Lost = positionOnMain(entry.Metadata, c.SnapshotID)
		}
		consumers = append(consumers, c)
	}
	return consumers, nil
}

// ConsumerPositions returns the snapshot at which each consumer stands. To go on, one
// needs that snapshot and every later one of main.
func ConsumerPositions(meta *metadata.Table) (map[string]int64, error) {
	positions := map[string]int64{}
	for _, name := range suffixes(meta.Properties, consumerPrefix) {
		id, err := storedPosition(meta, name)
		if err != nil {
			return nil, err
		}
		positions[name] = id
	}
	return positions, nil
}

func storedPosition(meta *metadata.Table, name string) (int64, error) {
	text := meta.Properties[consumerPrefix+name]
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: table property %s is %.40q, which is no snapshot ID", ErrPositionLost, consumerPrefix+name, text)
	}
	return id, nil
}

// consumerPosition returns nil for a consumer that is new.
func consumerPosition(meta *metadata.Table, name string) (at *metadata.Snapshot, behind int, err error) {
	if !isPrintableName(name, maxConsumerName) {
		return nil, 0, fmt.Errorf("a consumer's name must be 1 to %d bytes of printable text, not %.60q", maxConsumerName, name)
	}
	if _, exists := meta.Properties[consumerPrefix+name]; !exists {
		return nil, 0, nil
	}
	id, err := storedPosition(meta, name)
	if err == nil {
		at, behind, err = positionOnMain(meta, id)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("consumer %q: %w; drop the consumer to start again from the whole table", name, err)
	}
	return at, behind, nil
}

const maxConsumerName = 1024

// positionOnMain returns an ancestor of main, and how many commits follow it.
func positionOnMain(meta *metadata.Table, id int64) (at *metadata.Snapshot, behind int, err error) {
	if head, exists := meta.Refs[metadata.Main]; exists {
		for snap, err := range meta.Ancestors(head.SnapshotID) {
			if err != nil || snap.ID == id {
				return snap, behind, err
			}
			behind++
		}
	}
	if !meta.HasSnapshot(id) {
		return nil, 0, fmt.Errorf("%w: snapshot %d has expired, or never was the table's", ErrPositionLost, id)
	}
	return nil, 0, fmt.Errorf("%w: snapshot %d is not in the history of main: it was rolled back, is on another branch, or later ones have expired", ErrPositionLost, id)
}

// consumerStart returns where a consumer's changes up to a snapshot start.
func consumerStart(meta *metadata.Table, name string, to *metadata.Snapshot) (*metadata.Snapshot, error) {
	at, behind, err := consumerPosition(meta, name)
	if err != nil || to == nil && at == nil {
		return nil, err
	}
	if to != nil {
		if _, left, err := positionOnMain(meta, to.ID); err == nil && (at == nil || left <= behind) {
			return at, nil
		}
	}
	return nil, fmt.Errorf("consumer %q follows main, and can read only up to a snapshot there that it has not passed", name)
}
