package ingest_test

import (
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/table"
)

func TestRealFilesLoadWithTheKnownAnswers(t *testing.T) {
	type answer struct{ aggregates, where, want string }
	for file, answers := range map[string][]answer{
		"flights-3m.parquet": {
			{"count(*), sum(delay)", "", "3000000,20003603"},
			{"count(*)", "origin = 'SFO' and date >= '2001-03-01' and date < '2001-03-08'", "2207"},
		},
		"flights-20k.json": {{"count(*), min(date)", "", "20000,2001-01-01T00:47:00"}},
		"birdstrikes.csv": {
			{`count(*), min("Cost Total $"), min("Flight Date")`, "", "10000,0,1990-01-08"},
			{`min("Effect Amount of damage")`, `"Effect Amount of damage" = 'None'`, "None"},
		},
		"airports.csv": {
			{"count(*)", "", "3376"},
			{"count(*), min(iata)", "iata = '0E0'", "1,0E0"},
			{"min(name)", "iata = '35A'", `"Union County, Troy Shelton"`},
		},
		"zipcodes.csv": {{"count(*), min(zip_code)", "", "42049,00501"}},
	} {
		t.Run(file, func(t *testing.T) {
			in, lake := ingest.New([]string{testenv.SharedData(t, "real/"+file)}, ingest.Options{}), tabletest.NewLake(t)
			defer in.Close()
			tabletest.Must(in.Load(t.Context(), lake.Catalog, "real.file", ingest.Load{Create: true}))(t)
			for _, a := range answers {
				opts := []table.ScanOption{table.Aggregate(a.aggregates)}
				if a.where != "" {
					opts = append(opts, table.Where(a.where))
				}
				scan := lake.Open("real.file").Scan(opts...)
				var text strings.Builder
				s := tabletest.Must(scan.Schema(t.Context()))(t)
				err := output.Rows(t.Context(), output.Printer{Out: &text, Format: output.CSV}, s, scan.Batches(t.Context()))
				if _, got, _ := strings.Cut(text.String(), "\n"); err != nil || got != a.want+"\n" {
					t.Errorf("%s where %s: got %q, %v; want %s", a.aggregates, a.where, got, err, a.want)
				}
			}
		})
	}
}
