package metadata

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Statistics files and encryption keys mean nothing to lakekit. They are checked for
// what Java requires, and encoded again to leave out the nulls that it refuses.

type setStatistics struct {
	list string
	file StatisticsFile
	raw  jsontext.Value
}

func (u setStatistics) apply(d *draft) error {
	return editList(d, u.list, "snapshot-id", func(id int64) bool { return id == u.file.SnapshotID }, u.raw)
}

type removeStatistics struct {
	list       string
	snapshotID int64
}

func (u removeStatistics) apply(d *draft) error {
	return d.removeStatistics(u.list, map[int64]bool{u.snapshotID: true})
}

func readStatistics(raw jsontext.Value) (setStatistics, error) {
	file, err := decodeWith[struct {
		StatisticsFile
		FooterSize int64            `json:"file-footer-size-in-bytes"`
		Blobs      []jsontext.Value `json:"blob-metadata"`
		Unknown    jsontext.Value   `json:",embed"` //nolint:staticcheck // it does not know this option yet
	}](raw, "snapshot-id", "statistics-path", "file-size-in-bytes", "file-footer-size-in-bytes", "blob-metadata")
	for i := 0; err == nil && i < len(file.Blobs); i++ {
		if file.Blobs[i], err = readBlob(file.Blobs[i]); err != nil {
			err = fmt.Errorf("blob %d: %w", i+1, err)
		}
	}
	return newSetStatistics(tableStatistics, file.StatisticsFile, file, err)
}

func readBlob(raw jsontext.Value) (jsontext.Value, error) {
	blob, err := decodeWith[struct {
		Type           string            `json:"type"`
		SnapshotID     int64             `json:"snapshot-id"`
		SequenceNumber int64             `json:"sequence-number"`
		Fields         []int32           `json:"fields"`
		Properties     map[string]string `json:"properties,omitempty"`
		Unknown        jsontext.Value    `json:",embed"` //nolint:staticcheck // it does not know this option yet
	}](raw, "type", "snapshot-id", "sequence-number", "fields")
	if err != nil {
		return nil, err
	}
	return marshal(blob)
}

func readPartitionStatistics(raw jsontext.Value) (setStatistics, error) {
	file, err := decodeWith[StatisticsFile](raw, "snapshot-id", "statistics-path", "file-size-in-bytes")
	return newSetStatistics(partitionStatistics, file, raw, err)
}

func newSetStatistics[T any](list string, file StatisticsFile, whole T, err error) (setStatistics, error) {
	if err != nil {
		return setStatistics{}, err
	}
	if file.Path == "" {
		return setStatistics{}, errors.New("statistics-path is empty")
	}
	raw, err := marshal(whole)
	return setStatistics{list, file, raw}, err
}

const encryptionKeys = "encryption-keys"

type addEncryptionKey struct {
	ID          string            `json:"key-id"`
	Metadata    string            `json:"encrypted-key-metadata"`
	EncryptedBy *string           `json:"encrypted-by-id,omitzero"`
	Properties  map[string]string `json:"properties,omitempty"`
	Unknown     jsontext.Value    `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

func readEncryptionKey(raw jsontext.Value) (addEncryptionKey, error) {
	key, err := decodeWith[addEncryptionKey](raw, "key-id", "encrypted-key-metadata")
	// Java's decoder, unlike Go's, does not skip line breaks.
	if _, bad := base64.StdEncoding.DecodeString(key.Metadata); bad != nil || strings.ContainsAny(key.Metadata, "\r\n") {
		return key, errors.New("encrypted-key-metadata is not Base64")
	}
	return key, err
}

// apply never replaces a key: files may have been encrypted with it.
func (u addEncryptionKey) apply(d *draft) error {
	known := false
	err := editList(d, encryptionKeys, "key-id", func(id string) bool { known = known || id == u.ID; return false }, nil)
	if err != nil || known {
		return err
	}
	raw, err := marshal(u)
	if err != nil {
		return err
	}
	return editList(d, encryptionKeys, "key-id", func(string) bool { return false }, raw)
}

type removeEncryptionKey string

func (u removeEncryptionKey) apply(d *draft) error {
	return editList(d, encryptionKeys, "key-id", func(id string) bool { return id == string(u) }, nil)
}
