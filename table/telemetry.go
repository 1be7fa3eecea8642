package table

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/lakekit/lakekit/catalog"
)

const scope = "github.com/lakekit/lakekit/table"

type instruments struct {
	writeDuration, attemptDuration, scanDuration metric.Float64Histogram
	writtenRows, retries, scannedRows, readBytes metric.Int64Counter
}

// meters come from the global provider, which forwards to one that is set later.
var meters = sync.OnceValue(func() instruments {
	meter := otel.Meter(scope)
	// A meter that refuses a name still returns an instrument that works.
	seconds := func(name, description string) metric.Float64Histogram {
		h, _ := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300))
		return h
	}
	counter := func(name, unit, description string) metric.Int64Counter {
		c, _ := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		return c
	}
	return instruments{
		writeDuration:   seconds("lakekit.write.duration", "Time from the call of a write to its outcome"),
		attemptDuration: seconds("lakekit.commit.duration", "Time of one attempt to commit"),
		scanDuration:    seconds("lakekit.scan.duration", "Time of a scan, its consumer's included"),
		writtenRows:     counter("lakekit.write.rows", "{row}", "Rows committed"),
		retries:         counter("lakekit.commit.retries", "{retry}", "Attempts that lost to another writer"),
		scannedRows:     counter("lakekit.scan.rows", "{row}", "Rows that scans found in data files"),
		readBytes:       counter("lakekit.scan.bytes", "By", "Bytes that scans read from data files"),
	}
})

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "done"
	case errors.Is(err, catalog.ErrUnknown):
		return "unknown"
	case errors.Is(err, ErrFenced):
		return "fenced"
	case errors.Is(err, catalog.ErrConflict):
		return "conflict"
	}
	return "failed"
}

func (t *Table) attribute() attribute.KeyValue { return attribute.String("lakekit.table", t.Name()) }

// observe starts a span. The function that it returns ends the span, records its
// duration and logs it; facts go in the span and the log.
func (t *Table) observe(ctx context.Context, name string, duration metric.Float64Histogram) (context.Context, func(level slog.Level, outcome string, err error, facts ...slog.Attr)) {
	started := time.Now()
	ctx, span := otel.Tracer(scope).Start(ctx, "lakekit."+name, trace.WithAttributes(t.attribute()))
	return ctx, func(level slog.Level, outcome string, err error, facts ...slog.Attr) {
		took, result := time.Since(started), attribute.String("lakekit.outcome", outcome)
		duration.Record(ctx, took.Seconds(), metric.WithAttributes(t.attribute(), result))
		span.SetAttributes(result)
		for _, fact := range facts {
			span.SetAttributes(attribute.Int64("lakekit."+fact.Key, fact.Value.Int64()))
		}
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
			facts = append(facts, slog.Any("error", err))
		}
		span.End()
		facts = append(facts, slog.String("table", t.Name()), slog.String("outcome", outcome), slog.Duration("took", took))
		t.settings.logger.LogAttrs(ctx, level, name, facts...)
	}
}

func (t *Table) observeWrite(ctx context.Context) (context.Context, func(Commit, error)) {
	ctx, end := t.observe(ctx, "write", meters().writeDuration)
	return ctx, func(c Commit, err error) {
		level, outcome := slog.LevelInfo, outcomeOf(err)
		if err != nil {
			level = slog.LevelWarn
		} else if c.Repeat {
			outcome = "repeat"
		}
		meters().writtenRows.Add(ctx, c.AddedRows, metric.WithAttributes(t.attribute()))
		end(level, outcome, err, slog.Int64("snapshot", c.SnapshotID), slog.Int64("rows", c.AddedRows), slog.Int("files", c.AddedFiles))
	}
}

func (t *Table) observeAttempt(ctx context.Context, writes int) (context.Context, func(error)) {
	ctx, end := t.observe(ctx, "commit", meters().attemptDuration)
	return ctx, func(err error) { end(slog.LevelDebug, outcomeOf(err), err, slog.Int("writes", writes)) }
}

func (t *Table) observeRetry(ctx context.Context, cause error, pause time.Duration) {
	meters().retries.Add(ctx, 1, metric.WithAttributes(t.attribute()))
	t.settings.logger.DebugContext(ctx, "retry", "table", t.Name(), "pause", pause, "error", cause)
}

func (t *Table) observeScan(ctx context.Context) (context.Context, func(Explanation, error)) {
	ctx, end := t.observe(ctx, "scan", meters().scanDuration)
	return ctx, func(e Explanation, err error) {
		meters().scannedRows.Add(ctx, e.RowsMatched, metric.WithAttributes(t.attribute()))
		meters().readBytes.Add(ctx, e.BytesRead, metric.WithAttributes(t.attribute()))
		end(slog.LevelDebug, outcomeOf(err), err, slog.Int64("rows", e.RowsMatched), slog.Int64("bytes", e.BytesRead),
			slog.Int("files", e.Files-e.FilesSkipped()), slog.Int("files_skipped", e.FilesSkipped()))
	}
}
