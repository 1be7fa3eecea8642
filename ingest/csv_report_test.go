package ingest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
)

const shops = "shop,city,qty,price\nA,Oslo,10,1.25\nB,Bern,20,2.5\nC,Rome,40,4\n"

var shopTables = []string{"", "shop string, city string, qty long, price double", "shop string, city string, qty string, price string"}

func TestARowOfTotalsIsRefusedUntilAnOptionSettlesIt(t *testing.T) {
	for _, footer := range []string{
		"Total,,70,7.75\n", "Total,,70,7.75", "GRAND TOTAL:,,71,\n", ",Sum,70,\n\n\n", "Summe,-,70,\n", `"Total","","70",""` + "\r\n",
		"Total (3 shops),all,70,2.58\n", ",,70,7.75\n", ",,,7.8\n", "Subtotal,,70,\nTotal,,84,\n", "Total,,70,\nAverage,,23,\nMade by hand,,,\n",
	} {
		for _, into := range shopTables {
			if _, err := readBoth(t, shops+footer, into, ingest.Options{}); !errors.Is(err, ingest.ErrTotalsRow) {
				t.Errorf("%q into %q: got %v", footer, into, err)
			}
			if got, err := readBoth(t, shops+footer, into, ingest.Options{TotalsRow: ingest.SkipTotalsRow}); err != nil || got != shops {
				t.Errorf("%q into %q, skipped: got %q, %v", footer, into, got, err)
			}
			if got, err := readBoth(t, shops+footer, into, ingest.Options{TotalsRow: ingest.KeepTotalsRow}); err != nil || len(got) <= len(shops) {
				t.Errorf("%q into %q, kept: got %q, %v", footer, into, got, err)
			}
		}
	}
	_, err := readBoth(t, "k;v\na;1.000,5\nb;2,25\n;1.002,75\n", "k string, v decimal(9,2)", ingest.Options{})
	wantError(t, err, "line 4: the row seems to hold totals, not data: 1.002,75 is the sum")
}

func TestACleanFileHasNoTotalsOrDetails(t *testing.T) {
	for _, content := range []string{
		shops + "Total,Paris,5,1.5\n", shops + "Total Recall,,5,\n", shops + ",,70,3\n", shops + "D,,70,7.75\n",
		shops + "\"x\nTotal\",,70,\n", shops + "Total,,5,\nD,Riga,1,1\n",
		"id,name\n1,a\n2,b\n3,\n", "k,v\na,5\n,5\n", "k,v\na,0\nb,0\n,0\n", "a,b\n1,1\n2,2\n3,3\n", "word\nSum\nTotal\n",
		"sex,n\nF,1\nTotal,3\nF,4\nTotal,9\n", "Report,Owner\nSales,Ann\nCosts,Bob\n", "name,score\nAnn,absent\nBob,3\nCy,4\n",
	} {
		for _, o := range []ingest.Options{{}, {TotalsRow: ingest.SkipTotalsRow}} {
			if got, err := readBoth(t, content, "", o); err != nil || got != content {
				t.Errorf("%q: got %q, %v", content, got, err)
			}
		}
	}
}

func TestTotalsBelowManyChunks(t *testing.T) {
	const many, ddl = 30_000, "k string, v long"
	rows := "k,v\n" + strings.Repeat(strings.Repeat("a", 50)+",3\n", many)
	totals := fmt.Sprintf(",%d\n", 3*many)
	for _, footer := range []string{totals, totals + strings.Repeat(",\n", 600_000)} {
		if _, err := readBoth(t, rows+footer, ddl, ingest.Options{}); !errors.Is(err, ingest.ErrTotalsRow) {
			t.Errorf("got %v", err)
		}
	}
	if got, err := readBoth(t, rows+",4\n", ddl, ingest.Options{}); err != nil || got != rows+",4\n" {
		t.Errorf("a row like the others: %v", err)
	}
	if _, err := readAs(t, open(t, "a.csv", rows+",89999\n"), ddl); err != nil {
		t.Errorf("a large number that is not the sum: %v", err)
	}
	pipe := ingest.New([]string{"-"}, ingest.Options{Format: ingest.CSV, TotalsRow: ingest.SkipTotalsRow, Stdin: strings.NewReader(rows + ",89999\n")})
	if _, err := readAs(t, pipe, ddl); !errors.Is(err, ingest.ErrTotalsRow) {
		t.Errorf("a row that a pipe leaves in doubt must not be skipped: %v", err)
	}
}

func TestDetailsAsWideAsTheTableAreNoHeader(t *testing.T) {
	const numbers, words = "name,qty\nAnn,1\nBob,2\n", "name,city\nAnn,Oslo\nBob,Bern\n"
	for _, c := range []struct {
		details, table string
		sure           bool
	}{
		{"Exported,2026-07-25\nBy,Finance\n\n", numbers, true},
		{"Report,Sales\nRows,2\n,\n", numbers, true},
		{"Shop:,Oslo\n\n", numbers, true},
		{"Sales\nExported by,Ann\n\n", numbers, true},
		{"Exported,2026-07-25,by,Ann\n\n", numbers, true},
		{"Report,Sales\n", numbers, false},
		{"Details,Values\n", numbers, false},
		{"Date,2026-07-25\nBy,Finance\n", numbers, false},
		{"Shop,Oslo\nOwner,Ann\n\n", numbers, false},
		{"Shop,Oslo\nOwner,Ann\n", "id,qty\n1,2\n3,4\n", false},
		{"Report,Sales\n\n", words, false},
		{"Date,2026-07-25\n\n", words, false},
	} {
		content := c.details + c.table
		if got, err := readBoth(t, content, "", ingest.Options{}); c.sure && got != c.table || !c.sure && !errors.Is(err, ingest.ErrHeader) {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
		if got, err := readBoth(t, content, "", ingest.Options{HeaderLine: strings.Count(c.details, "\n") + 1}); got != c.table {
			t.Errorf("%q, with the line named: got %q, %v", content, got, err)
		}
		names, _, _ := strings.Cut(c.table, "\n")
		if got, err := readBoth(t, content, strings.ReplaceAll(names, ",", " string,")+" string", ingest.Options{}); got != c.table {
			t.Errorf("%q, into a table: got %q, %v", content, got, err)
		}
	}
	if got, err := readBoth(t, "Report,Sales\n"+numbers, "", ingest.Options{HeaderLine: 1}); got != "Report,Sales\n"+numbers {
		t.Errorf("with the first line named: got %q, %v", got, err)
	}
	_, err := readBoth(t, numbers, "", ingest.Options{HeaderLine: 4})
	wantError(t, err, "ends before that")
}
