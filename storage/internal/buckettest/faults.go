package buckettest

import (
	"bytes"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
)

// Faults tests that a Store, which reaches the empty root through proxy, gets
// over each kind of fault in each kind of request.
func Faults(t *testing.T, s storage.Store, root string, proxy *testenv.HTTPProxy) {
	var next atomic.Pointer[testenv.Fault]
	proxy.OnRequest(func(*http.Request) testenv.Fault {
		if fault := next.Swap(nil); fault != nil {
			return *fault
		}
		return testenv.NoFault
	})
	data := bytes.Repeat([]byte("0123456"), 20_000)
	for _, fault := range []testenv.Fault{testenv.Throttle, testenv.DropRequest, testenv.CutRequest, testenv.DropReply, testenv.CutReply} {
		location := fmt.Sprint(root, "/", fault)
		next.Store(&fault)
		if err := storage.WriteAll(t.Context(), s, location, data); err != nil {
			t.Errorf("fault %v: %v", fault, err)
		}
		next.Store(&fault)
		if got, err := storage.ReadAll(t.Context(), s, location, int64(len(data))); !bytes.Equal(got, data) {
			t.Errorf("fault %v: read %d bytes, %v", fault, len(got), err)
		}
		next.Store(&fault)
		var listed []storage.Object
		for object, err := range s.List(t.Context(), root) {
			if listed = append(listed, object); err != nil {
				t.Errorf("fault %v: %v", fault, err)
			}
		}
		if len(listed) != 1 {
			t.Errorf("fault %v: listed %v", fault, listed)
		}
		next.Store(&fault)
		if err := s.Delete(t.Context(), location); err != nil {
			t.Errorf("fault %v: %v", fault, err)
		}
	}
}
