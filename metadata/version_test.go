package metadata_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

func addRows(meta *metadata.Table, id int64, first, added *int64) (*metadata.Table, error) {
	return meta.Apply("", time.Now(), metadata.AddSnapshot{Snapshot: &metadata.Snapshot{
		ID: id, SequenceNumber: meta.NextSequenceNumber(), ManifestList: "l", FirstRowID: first, AddedRows: added,
	}})
}

func TestNewTablesAreOfVersion2UnlessAsked(t *testing.T) {
	equal(t, must(newTable(nil)).FormatVersion, 2)
	written := tree(must(must(newTable(map[string]string{"format-version": "3"})).Encode(nil)))
	equal(t, fmt.Sprint(written["format-version"], " ", written["next-row-id"], " ", written["current-snapshot-id"]), "3 0 <nil>")
}

func TestRowIDsStartAtAnUpgradeAndAreNeverGivenTwice(t *testing.T) {
	old := parse(strings.Replace(version2, `"x-top"`, `"next-row-id": 5, "x-top"`, 1))
	_, err := addRows(old, 7, new(int64(0)), new(int64(3)))
	wantError(t, err, nil, "version 2 has no row IDs")

	meta := reread(must(old.Apply("", time.Now(), metadata.UpgradeFormatVersion{FormatVersion: 3})))
	equal(t, meta.NextRowID, 0)
	equal(t, must(meta.Snapshot(head)).FirstRowID, nil)

	meta = reread(must(addRows(meta, 7, new(int64(0)), new(int64(1<<53+1)))))
	equal(t, []int64{meta.NextRowID, *must(meta.Snapshot(7)).FirstRowID}, []int64{1<<53 + 1, 0})
	_, err = addRows(meta, 8, new(int64(1<<53)), new(int64(1)))
	wantError(t, err, metadata.ErrConflict, "behind")
	_, err = addRows(meta, 8, nil, nil)
	wantError(t, err, metadata.ErrConflict, "first-row-id")
	_, err = addRows(meta, 8, &meta.NextRowID, new(int64(-1)))
	wantError(t, err, nil, "out of range")

	_, err = metadata.Parse([]byte(strings.Replace(version2, `"format-version": 2`, `"format-version": 3`, 1)))
	wantError(t, err, metadata.ErrInvalid, `"next-row-id" is missing`)
}

func TestAnEncryptedTableKeepsItsKeysAndTakesNoSnapshot(t *testing.T) {
	meta := parse(strings.NewReplacer(
		`"format-version": 2`, `"format-version": 3, "next-row-id": 0, "encryption-keys": [{"key-id": "k"}]`,
		`"owner"`, `"encryption.key-id"`, `"x-snapshot": 6`, `"key-id": "k"`).Replace(version2))
	_, err := addRows(meta, 7, new(int64(0)), new(int64(1)))
	wantError(t, err, errors.ErrUnsupported, "encrypted")

	meta = reread(must(meta.Apply("", time.Now(), metadata.RemoveSnapshotRef{Name: "v1"})))
	equal(t, fmt.Sprint(tree(must(meta.Encode(nil)))["encryption-keys"]), "[map[key-id:k]]")
	equal(t, must(meta.Snapshot(1)).KeyID, "k")
}
