package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

const (
	// Each writer has a record in the table's metadata, so clients must not be able
	// to make up names without end.
	maxTill = 100
	maxBody = 1 << 20

	readTimeout, commitTimeout = 10 * time.Second, 10 * time.Second
)

// Order is a row of the table.
type Order struct {
	ID    int64     `iceberg:"order_id"   json:"id"`
	At    time.Time `iceberg:"ordered_at" json:"at"`
	City  string    `iceberg:"city"       json:"city"`
	Cents int64     `iceberg:"cents"      json:"cents"`
}

func newHandler(orders *table.Table) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /tills/{till}/batches/{number}", func(w http.ResponseWriter, r *http.Request) {
		status, message := putBatch(orders, r)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		fmt.Fprintln(w, message)
	})
	return http.MaxBytesHandler(mux, maxBody)
}

func putBatch(orders *table.Table, r *http.Request) (status int, message string) {
	till, err := strconv.Atoi(r.PathValue("till"))
	if err != nil || till < 1 || till > maxTill {
		return http.StatusNotFound, fmt.Sprintf("tills are numbered from 1 to %d", maxTill)
	}
	number, err := strconv.ParseUint(r.PathValue("number"), 10, 62)
	if err != nil {
		return http.StatusBadRequest, "a batch's number is a whole number"
	}
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("a batch has at most %d bytes", maxBody)
	}
	var batch []Order
	if err == nil {
		batch, err = parseOrders(body)
	}
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}

	// With the digest as its checkpoint, the same batch again is a repeat, and other
	// orders under the same number are refused.
	once := table.Batch(fmt.Sprint("till-", till), int64(number), fmt.Sprintf("%x", sha256.Sum256(body)))
	ctx, cancel := context.WithTimeout(r.Context(), commitTimeout)
	defer cancel()
	commit, err := orders.Append(ctx, table.Rows(batch), once)

	if fenced, ok := errors.AsType[*table.FencedError](err); ok {
		return http.StatusConflict, fenced.Error()
	}
	if bad, ok := errors.AsType[*schema.ValueError](err); ok {
		return http.StatusBadRequest, bad.Error()
	}
	switch {
	case err != nil: // The handle has logged it. Even if the outcome is unknown, a resend is safe.
		return http.StatusServiceUnavailable, "send the batch again"
	case commit.Repeat:
		return http.StatusOK, "stored before"
	}
	return http.StatusCreated, "stored"
}

func parseOrders(body []byte) ([]Order, error) {
	var batch []Order
	if err := json.Unmarshal(body, &batch); err != nil {
		return nil, err
	}
	for i, order := range batch {
		if order.ID == 0 || order.At.IsZero() {
			return nil, fmt.Errorf(`order %d needs "id" and "at"`, i+1)
		}
	}
	return batch, nil
}
