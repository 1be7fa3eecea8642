package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

// A rig is a Store that reaches a bucket of its own through a proxy.
type rig struct {
	storage.Store
	*testing.T
	proxy      *testenv.HTTPProxy
	root       string
	properties map[string]string
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Parallel()
	root, properties := testenv.S3(t)
	proxy := testenv.NewHTTPProxy(t, properties["s3.endpoint"])
	properties["s3.endpoint"], properties["s3.retry.max-wait-ms"] = proxy.URL, "2"
	return rig{storage.New(properties), t, proxy, root, properties}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) write(name string, data []byte) error {
	return storage.WriteAll(r.Context(), r, r.root+"/"+name, data)
}

func (r rig) wantContent(name string, want []byte) {
	r.Helper()
	got, err := storage.ReadAll(r.Context(), r, r.root+"/"+name, 1<<30)
	if r.must(err); !bytes.Equal(got, want) {
		r.Errorf("%s reads as %d other bytes than the %d written", name, len(got), len(want))
	}
}

// wantOnly checks the bucket's files, and that no upload is open.
func (r rig) wantOnly(want ...string) {
	r.Helper()
	var got []string
	for o, err := range r.List(r.Context(), r.root) {
		r.must(err)
		got = append(got, strings.TrimPrefix(o.Location, r.root+"/"))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Errorf("the bucket holds %q, want %q", got, want)
	}
	if open := testenv.OpenUploads(r.T, r.root); len(open) > 0 {
		r.Errorf("uploads are still open: %q", open)
	}
}

func (r rig) wantRequests(want string) {
	r.Helper()
	var methods []string
	for _, request := range r.proxy.Requests() {
		methods = append(methods, request.Method)
	}
	if got := strings.Join(methods, " "); got != want {
		r.Errorf("requests: %s; want %s", got, want)
	}
	r.proxy.Reset()
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestRequestsAreFew(t *testing.T) {
	r, large := newRig(t), noise(2*minPartSize+1)
	r.must(r.write("small", large[:minPartSize]))
	r.wantRequests("PUT")
	r.must(r.write("large", large))
	r.wantRequests("POST PUT PUT PUT POST")
	r.wantContent("large", large)
	r.wantRequests("GET")

	f, err := r.Open(r.Context(), r.root+"/large", -1)
	r.must(err)
	_, err = io.Copy(io.Discard, io.NewSectionReader(f, 0, f.Size()))
	r.must(errors.Join(err, f.Close()))
	r.wantRequests("GET")

	f, err = r.Open(r.Context(), r.root+"/large", int64(len(large)))
	r.must(err)
	r.wantRequests("")
	got := make([]byte, len(large)-7)
	_, err = f.ReadAt(got, 7)
	if r.must(err); !bytes.Equal(got, large[7:]) {
		t.Error("the ranges do not add up to the file")
	}
	r.wantRequests("GET GET")

	locations := []string{r.root + "/small", r.root + "/large"}
	for i := range maxDeleteBatch {
		locations = append(locations, fmt.Sprint(r.root, "/gone", i))
	}
	r.must(r.Delete(r.Context(), locations...))
	r.wantRequests("POST POST")
	r.wantOnly()
}

// Each distinct request meets the fault the first time that it is sent.
func TestEveryRequestSurvivesEveryFault(t *testing.T) {
	t.Parallel()
	large := noise(minPartSize + 1000)
	for name, fault := range map[string]testenv.Fault{
		"throttle": testenv.Throttle, "drop request": testenv.DropRequest, "cut request": testenv.CutRequest,
		"drop reply": testenv.DropReply, "cut reply": testenv.CutReply,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var seen sync.Map
			r.proxy.OnRequest(func(request *http.Request) testenv.Fault {
				if _, again := seen.LoadOrStore(request.Method+request.RequestURI+request.Header.Get("Range"), true); again {
					return testenv.NoFault
				}
				return fault
			})
			for name, data := range map[string][]byte{"empty": nil, "small": large[:1000], "large": large} {
				r.must(r.write(name, data))
				if err := r.write(name, data); !errors.Is(err, fs.ErrExist) {
					t.Errorf("writing %s again: %v", name, err)
				}
				r.wantContent(name, data)
			}
			r.wantOnly("empty", "large", "small")
			r.must(r.Delete(r.Context(), r.root+"/empty", r.root+"/large"))
			r.wantOnly("small")
		})
	}
}

func TestAnUploadThatDoesNotFinishLeavesNothing(t *testing.T) {
	r, data := newRig(t), noise(minPartSize+1)
	for _, how := range []string{"abort", "cancel", "fail"} {
		ctx, cancel := context.WithCancel(t.Context())
		w, err := r.Create(ctx, r.root+"/"+how)
		r.must(err)
		_, err = w.Write(data)
		if r.must(err); len(testenv.OpenUploads(t, r.root)) != 1 {
			t.Fatal("the upload does not stream")
		}
		switch how {
		case "abort":
			w.Abort()
		case "cancel":
			cancel()
		case "fail":
			r.proxy.OnRequest(func(request *http.Request) testenv.Fault {
				if request.URL.Query().Get("partNumber") == "2" {
					return testenv.Throttle
				}
				return testenv.NoFault
			})
		}
		if err := w.Commit(); err == nil {
			t.Errorf("after %s, the commit succeeded", how)
		}
		cancel()
		r.wantOnly()
	}
}

func TestRetriesEndInAnErrorThatIsNotAboutTheFile(t *testing.T) {
	r := newRig(t)
	r.must(r.write("f", noise(2)))
	for _, fault := range []testenv.Fault{testenv.Throttle, testenv.DropReply, testenv.CutReply} {
		r.proxy.Reset()
		r.proxy.OnRequest(func(*http.Request) testenv.Fault { return fault })
		_, err := storage.ReadAll(t.Context(), r, r.root+"/f", 100)
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("fault %d: %v", fault, err)
		}
		most := 2 * defaultAttempts
		if fault == testenv.CutReply {
			// A body is resumed eight times. Where a cut also takes the headers, the SDK retries within that.
			most = 9 * defaultAttempts
		}
		if n := len(r.proxy.Requests()); n < 5 || n > most {
			t.Errorf("fault %d: %d requests", fault, n)
		}
	}
}

func TestAMissingBucketIsNotAMissingFile(t *testing.T) {
	r := newRig(t)
	_, err := r.Open(t.Context(), r.root+"-not/f", -1)
	errs := []error{err}
	for _, err := range r.List(t.Context(), r.root+"-not") {
		errs = append(errs, err)
	}
	for _, err := range errs {
		if len(errs) != 2 || !errors.Is(err, bucket.ErrNoBucket) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v among %d errors", err, len(errs))
		}
	}
}

func TestAFileThatChangesIsNotReadAsAMixture(t *testing.T) {
	r := newRig(t)
	r.must(r.write("f", []byte("old")))
	f, err := r.Open(t.Context(), r.root+"/f", 3)
	r.must(err)
	_, err = f.ReadAt(make([]byte, 1), 0)
	r.must(errors.Join(err, r.Delete(t.Context(), r.root+"/f"), r.write("f", []byte("new"))))
	if _, err = f.ReadAt(make([]byte, 1), 1); err == nil || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("got %v", err)
	}
}

func TestKeysAreKeptAsTheyAre(t *testing.T) {
	r := newRig(t)
	names := []string{"k=a%2Fb/f", "a b+c", "q?x=1#y&z", "__0x41__", "k=../f", "é/東京", "tab\tand\x01", `<"'>`}
	var locations []string
	for _, name := range names {
		location := strings.Replace(r.root, "s3:", "s3a:", 1) + "/" + name
		locations = append(locations, strings.Replace(location, "s3a:", "s3n:", 1))
		r.must(storage.WriteAll(t.Context(), r, location, []byte(name)))
		if sent := r.proxy.Requests(); !strings.HasSuffix(sent[len(sent)-1].Path, "/"+name) {
			t.Errorf("%q was sent as %q", name, sent[len(sent)-1].Path)
		}
		r.wantContent(name, []byte(name))
	}
	r.wantOnly(names...)
	r.must(r.Delete(t.Context(), locations...))
	r.wantOnly()
}

func TestListingGoesPastOnePage(t *testing.T) {
	r := newRig(t)
	var names []string
	batch := storage.NewBatch(t.Context(), r)
	for i := range 1001 {
		names = append(names, fmt.Sprint("f/", i))
		batch.Put(r.root+"/"+names[i], nil)
	}
	r.must(batch.Wait())
	r.proxy.Reset()
	r.wantOnly(names...)
	r.wantRequests("GET GET")
}

// It takes the whole process's memory for uploads, so it runs alone.
func TestPartsPastTheBudgetWaitOnDisk(t *testing.T) {
	const taken = uploadMemory/blockSize - 2
	if !blocksInUse.TryAcquire(taken) {
		t.Fatal("an earlier upload has kept its memory")
	}
	defer blocksInUse.Release(taken)
	p, data := &part{stagingDir: t.TempDir()}, noise(5*blockSize+1)
	defer p.release()
	for piece := range slices.Chunk(data, 50_000) {
		if err := p.write(piece); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := io.ReadAll(p.body()); err != nil || !bytes.Equal(got, data) || len(p.blocks) != 2 {
		t.Errorf("read %d of %d bytes, with %d blocks in memory: %v", len(got), len(data), len(p.blocks), err)
	}
}
