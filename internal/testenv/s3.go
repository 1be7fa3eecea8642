package testenv

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// S3Variable holds the endpoint of an S3 server on which buckets may be made.
const S3Variable = "LAKEKIT_TEST_S3"

const s3KeyID, s3Secret, s3Region = "lakekit", "lakekit-secret", "us-east-1"

// S3 returns the location of a new, empty bucket, which is removed when the
// test ends, and the properties that reach it.
func S3(t testing.TB) (warehouse string, properties map[string]string) {
	t.Helper()
	warehouse, properties, remove, err := NewBucket(Served(t, "s3", S3Variable))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := remove(); err != nil {
			t.Error(err)
		}
	})
	return warehouse, properties
}

// NewBucket is [S3] for a program that is not a test.
func NewBucket(endpoint string) (warehouse string, properties map[string]string, remove func() error, err error) {
	bucket := "lakekit-" + strings.ToLower(rand.Text())
	_, err = s3Request(http.MethodPut, endpoint+"/"+bucket)
	remove = func() error {
		_, err := s3Request(http.MethodDelete, endpoint+"/"+bucket) // SeaweedFS does not mind that it holds files
		return err
	}
	return "s3://" + bucket, S3Properties(endpoint), remove, err
}

// S3Properties returns the properties that reach the S3 server at an endpoint.
func S3Properties(endpoint string) map[string]string {
	return map[string]string{
		"s3.endpoint":          endpoint,
		"s3.access-key-id":     s3KeyID,
		"s3.secret-access-key": s3Secret,
		"s3.region":            s3Region,
		"client.region":        s3Region,
		"s3.path-style-access": "true",
	}
}

// OpenUploads returns the keys of the unfinished multipart uploads in a bucket that [S3] made.
func OpenUploads(t testing.TB, warehouse string) []string {
	t.Helper()
	bucket, _, _ := strings.Cut(strings.TrimPrefix(warehouse, "s3://"), "/")
	body, err := s3Request(http.MethodGet, Served(t, "s3", S3Variable)+"/"+bucket+"?uploads=")
	var listed struct {
		Keys []string `xml:"Upload>Key"`
	}
	if err == nil {
		err = xml.Unmarshal(body, &listed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return listed.Keys
}

// s3Request signs by hand, so that every package's tests need not link an SDK.
func s3Request(method, url string) ([]byte, error) {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return nil, err
	}
	const payload, signed = "UNSIGNED-PAYLOAD", "host;x-amz-content-sha256;x-amz-date"
	now := time.Now().UTC().Format("20060102T150405Z")
	scope := now[:8] + "/" + s3Region + "/s3/aws4_request"
	canonical := fmt.Appendf(nil, "%s\n%s\n%s\nhost:%s\nx-amz-content-sha256:%s\nx-amz-date:%s\n\n%s\n%s",
		method, request.URL.Path, request.URL.RawQuery, request.Host, payload, now, signed, payload)
	key := []byte("AWS4" + s3Secret)
	for _, text := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", now, scope, sha256.Sum256(canonical))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	request.Header.Set("X-Amz-Date", now)
	request.Header.Set("X-Amz-Content-Sha256", payload)
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", s3KeyID, scope, signed, key))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, reply.Status, body)
	}
	return body, err
}
