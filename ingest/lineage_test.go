package ingest

import (
	"slices"
	"testing"
)

func TestSourcesHoldNoSecret(t *testing.T) {
	for location, want := range map[string]string{
		"s3://bucket/a@b.csv":                       "s3://bucket/a@b.csv",
		"s3://key:se/cr@et@bucket/a.csv":            "s3://bucket/a.csv",
		"s3://key:se?cret@bucket/a.csv":             "s3://bucket/a.csv",
		"https://token@host/a.csv?signature=x#y":    "https://host/a.csv",
		"https://host:8/a.csv?user=a@b&signature=x": "https://host:8/a.csv",
		"abfss://box@account.example/a.csv?sig=x@y": "abfss://box@account.example/a.csv",
		"-": "standard input",
	} {
		if got := New([]string{location}, Options{}).locations(); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, want %q", location, got, want)
		}
	}
}
