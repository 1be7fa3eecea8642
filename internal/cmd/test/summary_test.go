package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSummaryShowsFailuresAndSkipsButNoOutputOfPassingTests(t *testing.T) {
	const events = `
{"Action":"output","Package":"a","Test":"TestGood","Output":"    a_test.go:3: chatter\n"}
{"Action":"pass","Package":"a","Test":"TestGood"}
{"Action":"output","Package":"a","Test":"TestServer","Output":"=== RUN   TestServer\n"}
{"Action":"output","Package":"a","Test":"TestServer","Output":"    a_test.go:9: needs PostgreSQL\n"}
{"Action":"output","Package":"a","Test":"TestServer","Output":"--- SKIP: TestServer (0.00s)\n"}
{"Action":"skip","Package":"a","Test":"TestServer"}
{"Action":"output","Package":"a","Output":"PASS\n"}
{"Action":"output","Package":"a","Output":"ok a\n"}
{"Action":"pass","Package":"a"}
{"Action":"output","Package":"b","Test":"TestBad","Output":"got 1, want 2\n"}
{"Action":"fail","Package":"b","Test":"TestBad"}
{"Action":"output","Package":"b","Output":"FAIL b\n"}
{"Action":"fail","Package":"b"}
{"Action":"output","Package":"c","Test":"TestHangs","Output":"panic: test timed out\n"}
{"Action":"output","Package":"c","Output":"FAIL c\n"}
{"Action":"fail","Package":"c"}
{"Action":"build-output","Output":"d.go:1: undefined: x\n"}
{"Action":"fail","Package":"d"}
{"Action":"output","Package":"e","Output":"? e [no test files]\n"}
{"Action":"skip","Package":"e"}
`
	const want = `ok a
got 1, want 2
FAIL b
panic: test timed out
FAIL c
d.go:1: undefined: x

skipped: needs PostgreSQL
    a TestServer

1 passed, 3 failed, 1 skipped
`
	var got strings.Builder
	if err := summarize(&got, strings.NewReader(events)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}
