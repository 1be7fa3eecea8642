package table_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/lakekit/lakekit/table"
)

// metricReader is set up once, because instruments stay with the first provider.
var metricReader = sync.OnceValue(func() sdkmetric.Reader {
	reader := sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(func(sdkmetric.InstrumentKind) metricdata.Temporality {
		return metricdata.DeltaTemporality
	}))
	otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	return reader
})

func TestWritesCommitsRetriesAndScansCanBeSeen(t *testing.T) {
	reader, spans := metricReader(), tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans), sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample())))
	otel.SetTracerProvider(provider)
	request := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}, TraceFlags: trace.FlagsSampled})

	var logged bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.TimeKey:
			return slog.Attr{}
		case "took", "pause", "snapshot", "bytes", "error":
			return slog.String(a.Key, "…")
		}
		return a
	}}))
	synctest.Test(t, func(t *testing.T) {
		ctx := trace.ContextWithSpanContext(t.Context(), request)
		l := newLake(t, inMemory())
		rival := l.create("a.seen", "v int", table.Properties(map[string]string{"write.parquet.compression-codec": "snappy"}))
		raced, _ := l.hook(func(commit int) {
			if commit == 1 {
				rival.Add("0")
			}
		})
		tb := raced.open("a.seen", table.Logger(logger))
		for range 2 {
			must(tb.Append(ctx, textRows("1", "2", "3"), table.Batch("w", 1, "")))(t)
		}
		_, err := tb.Append(ctx, textRows("4"), table.Batch("w", 3, ""))
		wantError(t, err, "fenced")
		for b, err := range tb.Scan(table.Where("v > 1")).Batches(ctx) {
			must(b, err)(t)
		}
		time.Sleep(time.Second)
	})

	expectLines(t, strings.Split(strings.TrimSpace(logged.String()), "\n"),
		"level=DEBUG msg=commit writes=1 error=… table=a.seen outcome=conflict took=…",
		"level=DEBUG msg=retry table=a.seen pause=… error=…",
		"level=DEBUG msg=commit writes=1 table=a.seen outcome=done took=…",
		"level=INFO msg=write snapshot=… rows=3 files=1 table=a.seen outcome=done took=…",
		"level=INFO msg=write snapshot=… rows=0 files=0 table=a.seen outcome=repeat took=…",
		"level=WARN msg=write snapshot=… rows=0 files=0 error=… table=a.seen outcome=fenced took=…",
		"level=DEBUG msg=scan rows=2 bytes=… files=1 files_skipped=1 table=a.seen outcome=done took=…")

	names := map[trace.SpanID]string{request.SpanID(): "request"}
	for _, span := range spans.Ended() {
		names[span.SpanContext().SpanID()] = span.Name()
	}
	var traced []string
	for _, span := range spans.Ended() {
		facts := attribute.NewSet(span.Attributes()...)
		traced = append(traced, fmt.Sprintf("%s > %s of %s: %s, rows=%s, failed=%t", names[span.Parent().SpanID()], span.Name(),
			fact(facts, "table"), fact(facts, "outcome"), fact(facts, "rows"), span.Status().Code == codes.Error))
	}
	expectLines(t, traced,
		"lakekit.write > lakekit.commit of a.seen: conflict, rows=, failed=true",
		"lakekit.write > lakekit.commit of a.seen: done, rows=, failed=false",
		"request > lakekit.write of a.seen: done, rows=3, failed=false",
		"request > lakekit.write of a.seen: repeat, rows=0, failed=false",
		"request > lakekit.write of a.seen: fenced, rows=0, failed=true",
		"request > lakekit.scan of a.seen: done, rows=2, failed=false")

	// These count the creation and the rival's append too.
	got := metricsOf(t, reader, "a.seen")
	if got["lakekit.scan.bytes"] == 0 {
		t.Error("the scan read no bytes")
	}
	delete(got, "lakekit.scan.bytes")
	if diff := cmp.Diff(map[string]int64{
		"lakekit.write.duration done": 3, "lakekit.write.duration repeat": 1, "lakekit.write.duration fenced": 1, "lakekit.write.rows": 4,
		"lakekit.commit.duration done": 3, "lakekit.commit.duration conflict": 1, "lakekit.commit.retries": 1,
		"lakekit.scan.duration done": 1, "lakekit.scan.rows": 2,
	}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func expectLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func fact(facts attribute.Set, name attribute.Key) string {
	if value, ok := facts.Value("lakekit." + name); ok {
		return fmt.Sprint(value.AsInterface())
	}
	return ""
}

// metricsOf returns one table's sums, and the counts of its histograms by outcome.
func metricsOf(t *testing.T, reader sdkmetric.Reader, name string) map[string]int64 {
	var collected metricdata.ResourceMetrics
	must(0, reader.Collect(t.Context(), &collected))(t)
	values := map[string]int64{}
	keep := func(metric string, facts attribute.Set, value int64) {
		if fact(facts, "table") == name {
			values[strings.TrimSpace(metric+" "+fact(facts, "outcome"))] = value
		}
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					keep(m.Name, point.Attributes, point.Value)
				}
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					keep(m.Name, point.Attributes, int64(point.Count))
				}
			}
		}
	}
	return values
}
