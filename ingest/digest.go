package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Digest returns a SHA-256, in hexadecimal, of the files' content and of the
// [Options] that decide their rows. Order, gzip, the time of the load, and names
// that fill no column make no difference, so it suits a checkpoint for table.Batch.
//
// From then on, the Input reads those very bytes or fails with [ErrChanged]. A
// pipe's are kept in a temporary file.
func (in *Input) Digest(ctx context.Context) (string, error) {
	var sums []string
	for _, src := range in.sources {
		src.pinned = true
		sum := sha256.New()
		if err := src.read(ctx, true, func(f file) error { return f.identify(whileLive{ctx, sum}) }); err != nil {
			return "", err
		}
		sums = append(sums, string(sum.Sum(nil)))
	}
	slices.Sort(sums)
	sum := sha256.Sum256([]byte(strings.Join(sums, "")))
	return hex.EncodeToString(sum[:]), nil
}

// What these write is stored in tables, so a change to it would fence a batch
// that is sent again after an upgrade.

func (f *csvFile) identify(w io.Writer) error {
	o := f.options
	how := fmt.Sprintf("csv %d %d", cmp.Or(o.Delimiter, f.delimiter), o.EmptyRows)
	if o.DecimalMark != 0 || o.DateOrder != 0 {
		how += fmt.Sprintf(" %d %d", o.DecimalMark, o.DateOrder)
	}
	if o.TotalsRow == SkipTotalsRow {
		how += " without totals"
	}
	if o.HeaderLine > 0 {
		how += fmt.Sprintf(" from line %d", o.HeaderLine)
	}
	return writeIdentity(w, how, f.text)
}

func (f *jsonFile) identify(w io.Writer) error {
	if f.dateOrder != 0 {
		return writeIdentity(w, fmt.Sprintf("json %d", f.dateOrder), f.text)
	}
	return writeIdentity(w, "json", f.text)
}

func (f *parquetFile) identify(w io.Writer) error {
	return writeIdentity(w, "parquet", io.NewSectionReader(f.file, 0, f.file.Size()))
}

func writeIdentity(w io.Writer, how string, content io.Reader) error {
	_, err := io.CopyBuffer(w, io.MultiReader(strings.NewReader(how+"\n"), content), make([]byte, pinnedBlock))
	return err
}

// whileLive fails once its context has ended.
type whileLive struct {
	ctx context.Context
	w   io.Writer
}

func (l whileLive) Write(p []byte) (int, error) {
	if err := l.ctx.Err(); err != nil {
		return 0, err
	}
	return l.w.Write(p)
}
