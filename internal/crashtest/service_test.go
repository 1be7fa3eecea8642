package crashtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/table"
)

// replicaVariable makes the test binary a service, and names that run of it.
const replicaVariable = "LAKEKIT_CRASHTEST_REPLICA"

const thinkTime = 5 * time.Millisecond

// think pauses after a goroutine's n'th append. The pauses grow, so that however
// slow the machine, there come gaps that lakectl's longer attempts fit into.
func think(n int64) { time.Sleep(rand.N(time.Duration(n) * thinkTime)) }

// Every replica competes for the batches of these writers.
var sharedWriters = []string{"payments", "refunds"}

// A service writes from several goroutines through one handle, and prints each step.
type service struct {
	table   *table.Table
	replica string
}

// serve runs until standard input ends, and then finishes the writes under way.
func serve(replica string) {
	ctx := context.Background()
	cat, err := catalog.Open(ctx, os.Getenv("LAKEKIT_URI"))
	if err != nil {
		log.Fatal(err)
	}
	s := service{replica: replica}
	persist(func() (err error) {
		s.table, err = table.Open(ctx, cat, tableName)
		return err
	})
	open, closed := context.WithCancel(ctx)
	var writers sync.WaitGroup
	for _, writer := range sharedWriters {
		writers.Go(func() {
			for n := int64(1); open.Err() == nil; n++ {
				s.appendNextBatch(ctx, writer)
				think(n)
			}
		})
	}
	writers.Go(func() {
		for n := int64(1); open.Err() == nil; n++ {
			s.appendPlainly(ctx, n)
			think(n)
		}
	})
	_, _ = io.Copy(io.Discard, os.Stdin)
	closed()
	writers.Wait()
}

// outlast tries again for as long as a database or a server may be away.
func outlast(try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func persist(try func() error) {
	if err := outlast(try); err != nil {
		log.Fatal(err)
	}
}

func say(what outcome, b batch) { fmt.Println(what, b.Writer, b.Number, b.Replica) }

// appendNextBatch resumes from the writer's record, and sends the batch until it has an answer.
func (s service) appendNextBatch(ctx context.Context, writer string) {
	b := batch{writer, 1, s.replica}
	persist(func() error {
		last, err := s.table.Writer(ctx, writer)
		if last != nil {
			b.Number = last.Batch + 1
		}
		return err
	})
	say(begun, b)
	persist(func() error {
		_, err := s.table.Append(ctx, table.Rows(b.rows()), table.Batch(writer, b.Number, s.replica))
		switch {
		case errors.Is(err, table.ErrFenced):
			say(refused, b)
			return nil
		case err == nil:
			say(done, b)
		}
		return err
	})
}

func (s service) appendPlainly(ctx context.Context, n int64) {
	b := batch{plainPrefix + s.replica, n, s.replica}
	say(begun, b)
	o, err := appendOnce(ctx, s.table, b, func() {})
	if err != nil {
		log.Fatal(err)
	}
	say(o, b)
}

// appendOnce has no writer record to hide behind, so a wrong outcome shows in the rows.
// It calls inDoubt before it resolves an unknown outcome, and fails only if it cannot.
func appendOnce(ctx context.Context, to *table.Table, b batch, inDoubt func()) (outcome, error) {
	_, err := to.Append(ctx, table.Rows(b.rows()))
	committed := err == nil
	if unknown, ok := errors.AsType[*catalog.UnknownError](err); ok {
		inDoubt()
		if err := outlast(func() (err error) {
			committed, err = to.Resolve(context.WithoutCancel(ctx), unknown.Token)
			return err
		}); err != nil {
			return begun, err
		}
	}
	if committed {
		return done, nil
	}
	return refused, nil
}
