package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lakekit/lakekit/storage"
)

// largeFile is past the size at which every back end uploads in parts.
const largeFile = 17<<20 + 3

// Conformance tests that a Store keeps the promises of [storage.Store]. It works
// below root, which must be empty.
func Conformance(t *testing.T, s storage.Store, root string) {
	for name, test := range map[string]func(suite){
		"NamesAreOpaque":           suite.namesAreOpaque,
		"RangesAreRead":            suite.rangesAreRead,
		"AnEmptyFileIsAFile":       suite.anEmptyFileIsAFile,
		"AMissingFileIsReported":   suite.aMissingFileIsReported,
		"AFileIsNeverReplaced":     suite.aFileIsNeverReplaced,
		"AnAbortedFileIsGone":      suite.anAbortedFileIsGone,
		"ALargeFileComesBack":      suite.aLargeFileComesBack,
		"AListingKeepsToItsFolder": suite.aListingKeepsToItsFolder,
		"AnEndedContextStopsWork":  suite.anEndedContextStopsWork,
		"ABatchIsDiscarded":        suite.aBatchIsDiscarded,
	} {
		t.Run(name, func(t *testing.T) { test(suite{t, s, storage.Join(root, name)}) })
	}
}

type suite struct {
	*testing.T
	store storage.Store
	root  string
}

func (s suite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) wantError(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("got error %v, want %v", err, want)
	}
}

func (s suite) write(name string, data []byte) (location string) {
	s.Helper()
	location = storage.Join(s.root, name)
	s.check(storage.WriteAll(s.Context(), s.store, location, data))
	return location
}

func (s suite) wantContent(location string, want []byte) {
	s.Helper()
	got, err := storage.ReadAll(s.Context(), s.store, location, largeFile)
	if s.check(err); !bytes.Equal(got, want) {
		s.Errorf("%s: read %d bytes that are not the %d written", location, len(got), len(want))
	}
}

func (s suite) wantListing(folder string, want ...string) {
	s.Helper()
	var got []string
	for object, err := range s.store.List(s.Context(), folder) {
		s.check(err)
		got = append(got, object.Location)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	return data
}

func (s suite) namesAreOpaque() {
	var all []string
	for _, folder := range []string{"k=a%2Fb", "k=a%252Fb", "x y", "x+y", "5%#", "a?b&c=d;", "Zürich 東京", "k=__0x25__", "k=%", "k=.."} {
		location := s.write(folder+"/f", []byte(folder))
		s.wantContent(location, []byte(folder))
		s.wantListing(storage.Join(s.root, folder), location)
		all = append(all, location)
	}
	s.wantListing(s.root, all...)
	s.check(s.store.Delete(s.Context(), all...))
	s.wantListing(s.root)
}

func (s suite) rangesAreRead() {
	const size = 3<<20 + 1
	data := noise(size)
	location := s.write("f", data)
	for _, known := range []int64{-1, size} {
		f, err := s.store.Open(s.Context(), location, known)
		if s.check(err); f.Size() != size {
			s.Errorf("the size is %d, want %d", f.Size(), size)
		}
		var reading sync.WaitGroup
		for _, r := range [][2]int{{0, 1}, {0, size}, {7, 0}, {1000, 70_000}, {size - 8, 8}, {size - 8, 9}, {size, 1}, {size + 5, 1}} {
			reading.Go(func() {
				offset, got := r[0], make([]byte, r[1])
				want := data[min(offset, size):min(offset+len(got), size)]
				n, err := f.ReadAt(got, int64(offset))
				short := len(want) < len(got)
				if !bytes.Equal(got[:n], want) || short && err == nil || err != nil && !errors.Is(err, io.EOF) {
					s.Errorf("%d bytes at %d: got %d and %v, want the %d that are there", len(got), offset, n, err, len(want))
				}
			})
		}
		reading.Wait()
		s.check(f.Close())
	}
}

func (s suite) anEmptyFileIsAFile() {
	location := s.write("f", nil)
	s.wantContent(location, nil)
	s.wantListing(s.root, location)
}

func (s suite) aMissingFileIsReported() {
	missing := s.write("f", []byte("x")) + "2"
	_, err := s.store.Open(s.Context(), missing, -1)
	s.wantError(err, fs.ErrNotExist)
	// Given the size, a back end need not look before the first read.
	f, err := s.store.Open(s.Context(), missing, 1)
	if err == nil {
		defer f.Close()
		_, err = f.ReadAt(make([]byte, 1), 0)
	}
	s.wantError(err, fs.ErrNotExist)
	s.check(s.store.Delete(s.Context(), missing))
	s.check(s.store.Delete(s.Context()))
	s.wantListing(missing)
}

func (s suite) aFileIsNeverReplaced() {
	location := s.write("f", []byte("first"))
	for _, second := range [][]byte{[]byte("other"), nil, noise(largeFile)} {
		s.wantError(storage.WriteAll(s.Context(), s.store, location, second), fs.ErrExist)
		s.wantContent(location, []byte("first"))
	}
}

func (s suite) anAbortedFileIsGone() {
	for _, size := range []int{0, 4, largeFile} {
		location := fmt.Sprint(s.root, "/", size)
		w, err := s.store.Create(s.Context(), location)
		s.check(err)
		_, err = w.Write(make([]byte, size))
		s.check(err)
		w.Abort()
		w.Abort()
		_, err = s.store.Open(s.Context(), location, -1)
		s.wantError(err, fs.ErrNotExist)
	}
	s.wantListing(s.root)
}

func (s suite) aLargeFileComesBack() {
	data, location := noise(largeFile), s.root+"/k=a%2Fb/f"
	w, err := s.store.Create(s.Context(), location)
	s.check(err)
	var reused []byte
	for chunk := range slices.Chunk(data, 1_000_003) {
		reused = append(reused[:0], chunk...)
		_, err := w.Write(reused)
		s.check(err)
	}
	s.check(w.Commit())
	w.Abort()
	s.wantContent(location, data)
}

func (s suite) aListingKeepsToItsFolder() {
	inside := []string{s.write("t/a", []byte("abc")), s.write("t/b/c/d", []byte("abc"))}
	s.write("t2/a", nil)
	s.write("t.csv", nil)
	s.wantListing(s.root+"/t", inside...)
	s.wantListing(s.root+"/t/", inside...)
	for object, err := range s.store.List(s.Context(), s.root+"/t") {
		if s.check(err); object.Size != 3 || time.Since(object.Modified).Abs() > 10*time.Minute {
			s.Errorf("listed %+v, want 3 bytes written just now", object)
		}
		break // which a listing must survive
	}
}

func (s suite) anEndedContextStopsWork() {
	location := s.write("f", []byte("x"))
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, err := storage.ReadAll(ctx, s.store, location, 1)
	s.wantError(err, context.Canceled)
	s.wantError(storage.WriteAll(ctx, s.store, location+"2", []byte("x")), context.Canceled)
	s.wantError(s.store.Delete(ctx, location), context.Canceled)
	s.wantListing(s.root, location)
}

func (s suite) aBatchIsDiscarded() {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	batch := storage.NewBatch(ctx, s.store)
	var all []string
	for i := range 20 {
		put, created := fmt.Sprint(s.root, "/", i, "/put"), fmt.Sprint(s.root, "/created", i)
		all = append(all, put, created)
		batch.Put(put, nil)
		w, err := batch.Create(created)
		s.check(err)
		s.check(w.Commit())
		w.Abort()
	}
	s.check(batch.Wait())
	s.wantListing(s.root, all...)
	cancel()
	batch.Discard()
	s.wantListing(s.root)
}
