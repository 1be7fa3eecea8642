package ingest

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// Format is a kind of file.
type Format string

// The formats. JSON is an array of objects, or objects one after another as in
// JSON Lines.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv"
	TSV     Format = "tsv"
	JSON    Format = "json"
	// Debezium is JSON whose objects are change events, for an upsert.
	Debezium Format = "debezium"
)

// ErrFormat is matched by the error for a file whose format is not known.
var ErrFormat = errors.New("unknown format")

// ParseFormat returns the format that a name or a file's extension stands for.
func ParseFormat(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "parquet", "pq":
		return Parquet, nil
	case "csv":
		return CSV, nil
	case "tsv", "tab":
		return TSV, nil
	case "json", "jsonl", "ndjson":
		return JSON, nil
	case "debezium":
		return Debezium, nil
	}
	return "", fmt.Errorf("%w %q; there are parquet, csv, tsv, json, jsonl and debezium", ErrFormat, name)
}

func formatOf(location string) (Format, error) {
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(location), ".gz"))
	format, err := ParseFormat(strings.TrimPrefix(extension, "."))
	if err != nil {
		return "", fmt.Errorf("%w: the name does not end in .parquet, .csv, .tsv, .json or .jsonl", ErrFormat)
	}
	return format, nil
}
