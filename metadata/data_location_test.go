package metadata

import (
	"strings"
	"testing"
)

func TestNewDataLocation(t *testing.T) {
	const (
		hashed    = "write.object-storage.enabled=true "
		flat      = "write.object-storage.partitioned-paths=false "
		elsewhere = "write.data.path=s3://data/ "
	)
	// The hashes are those that Java gives these names.
	for _, c := range []struct{ table, properties, partition, name, want string }{
		{"s3://b/db/t", flat, "k=1", "a", "s3://b/db/t/data/k=1/a"},
		{"s3://b/db/t", hashed, "", "a", "s3://b/db/t/data/0101/0110/1001/10110010/a"},
		{"s3://b/db/t", hashed, "", "b", "s3://b/db/t/data/1110/0111/1110/00000011/b"},
		{"s3://b/db/t", hashed, "k=1", "a", "s3://b/db/t/data/1010/0101/1010/01100001/k=1/a"},
		{"s3://b/db/t", hashed + flat, "k=1", "test.parquet", "s3://b/db/t/data/0110/1010/0011/11101000-test.parquet"},
		{"s3://b/db/t", hashed + elsewhere, "", "a", "s3://data/0101/0110/1001/10110010/db/t/a"},
		{"s3://b/t", hashed + elsewhere + flat, "k=1", "a", "s3://data/0101/0110/1001/10110010/t/a"},
	} {
		table := &Table{Location: c.table, Properties: map[string]string{}}
		for pair := range strings.FieldsSeq(c.properties) {
			key, value, _ := strings.Cut(pair, "=")
			table.Properties[key] = value
		}
		if got := table.NewDataLocation(c.partition, c.name); got != c.want {
			t.Errorf("%s: got %s, want %s", c.properties, got, c.want)
		}
	}
}
