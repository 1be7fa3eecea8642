package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics has a registry of its own, so that a program can hold several servers. No
// label is a client's text: their number is bounded, and any token may read them.
type metrics struct {
	handler    http.Handler
	requests   *prometheus.CounterVec
	seconds    *prometheus.HistogramVec
	changes    *prometheus.CounterVec
	reports    *prometheus.CounterVec
	runs       *prometheus.CounterVec
	maintained prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lakekit_requests_total", Help: "Requests answered.",
		}, []string{"route", "code"}),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lakekit_request_duration_seconds", Help: "How long requests took.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
		}, []string{"route"}),
		changes: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lakekit_changes_total", Help: "Changes made to the catalog through this server.",
		}, []string{"action"}),
		reports: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lakekit_reports_total", Help: "Scans and commits that engines reported.",
		}, []string{"kind"}),
		runs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lakekit_maintenance_runs_total", Help: "Runs of scheduled maintenance.",
		}, []string{"outcome"}),
		maintained: with.NewGauge(prometheus.GaugeOpts{
			Name: "lakekit_maintenance_last_success_timestamp_seconds", Help: "When the last run without a failure ended.",
		}),
	}
}

func (m *metrics) served(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

func (m *metrics) reported(kind string) { m.reports.WithLabelValues(kind).Inc() }

func (m *metrics) changed(action string) { m.changes.WithLabelValues(action).Inc() }
