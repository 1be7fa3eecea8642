package growth

import (
	"flag"
	"testing"
)

var size = flag.Int("size", 1000, "partitions or snapshots of the table; the catalog has a tenth as many tables")

// A command is a script whose last line is timed. $t is the table, $first its first
// snapshot, and $all a file with a row for each partition.
type command struct{ name, script string }

var onAnyTable = []command{
	{"describe", `lakectl describe $t`},
	{"schema", `lakectl schema $t`},
	{"history", `lakectl history $t`},
	{"history-limit", `lakectl history $t --limit 10`},
	{"time-travel", `lakectl time-travel $t`},
	{"time-travel-at", `lakectl time-travel $t --at $first --count`},
	{"inspect-files", `lakectl inspect $t files`},
	{"inspect-partitions", `lakectl inspect $t partitions`},
	{"inspect-manifests", `lakectl inspect $t manifests`},
	{"inspect-snapshots", `lakectl inspect $t snapshots`},
	{"scan", `lakectl scan $t -o csv`},
	{"scan-one", `lakectl scan $t --where 'p = 7'`},
	{"scan-groups", `lakectl scan $t --agg 'sum(v)' --group-by p -o csv`},
	{"profile", `lakectl profile $t`},
	{"changes", `lakectl changes $t --from $first -o csv`},
	{"health", `lakectl health $t`},
	{"verify", `lakectl verify $t`},
	{"check", `lakectl check $t --add 'v >= 0'`},
	{"append", `lakectl append $t few.csv --writer new --batch 1`},
	{"ingest", `lakectl ingest $t drop`},
	{"add-files", `lakectl scan $t --where 'p = 7' --limit 1 -o parquet > adopted.parquet
		lakectl add-files $t adopted.parquet --force`},
	{"overwrite", `lakectl overwrite $t few.csv --partitions --force`},
	{"upsert", `lakectl upsert $t few.csv --key id,p`},
	{"update", `lakectl update $t --set v=5 --where 'p = 7'`},
	{"delete", `lakectl delete $t --where 'p = 7'`},
	{"alter", `lakectl alter $t add-column note string`},
	{"tag", `lakectl tag create $t new`},
	{"tag-list", `lakectl tag list $t`},
	{"branch", `lakectl branch create $t new`},
	{"publish", `lakectl branch create $t new --at $first
		lakectl append $t few.csv --branch new
		lakectl publish $t new`},
	{"rollback", `lakectl rollback $t --to $first`},
	{"revert", `lakectl revert $t $first`},
	{"rename", `lakectl rename $t db.renamed`},
	{"register", `lakectl drop $t
		lakectl register $t $folder`},
	{"compact", `lakectl compact $t`},
	{"rewrite-manifests", `lakectl rewrite-manifests $t`},
	{"orphans", `lakectl orphans $t`},
	{"expire", `lakectl expire $t --older-than 0s`},
	{"maintain", `lakectl maintain $t`},
	{"erase", `lakectl erase $t --where 'p = 7 and id = -1' --yes`},
	{"purge", `lakectl drop $t --purge`},
}

func BenchmarkPartitions(b *testing.B) {
	newWarehouse(b, func(w *warehouse) { w.manyPartitions(*size) }).run(append([]command{
		{"append-all", `lakectl append $t $all`},
		{"upsert-all", `lakectl upsert $t $all --key id,p`},
		{"delete-all", `lakectl delete $t --where 'id = 0'`},
		{"overwrite-all", `lakectl overwrite $t $all --partitions --force`},
		{"publish-all", `lakectl branch create $t new
			lakectl overwrite $t $all --partitions --force --branch new
			lakectl append $t elsewhere.csv
			lakectl publish $t new`},
		{"compact-all", `lakectl append $t $all
			lakectl compact $t --full`},
	}, onAnyTable...))
}

func BenchmarkSnapshots(b *testing.B) {
	newWarehouse(b, func(w *warehouse) { w.longHistory(*size) }).run(append([]command{
		{"publish-long", `lakectl publish $t side`},
	}, onAnyTable...))
}

func BenchmarkTables(b *testing.B) {
	newWarehouse(b, func(w *warehouse) { w.manyTables(*size / 10) }).run([]command{
		{"list", `lakectl list`},
		{"namespace-list", `lakectl namespace list`},
		{"create", `lakectl create db.new --schema 'id long'`},
		{"describe", `lakectl describe $t`},
		{"append", `lakectl append $t few.csv`},
		{"ingest", `lakectl ingest $t drop`},
		{"rename", `lakectl rename $t db.renamed`},
		{"health-all", `lakectl health`},
		{"orphans", `lakectl orphans $t`},
		{"expire", `lakectl expire $t --older-than 0s`},
		{"purge", `lakectl drop $t --purge`},
		{"maintain-all", `lakectl maintain`},
	})
}
