package main

import (
	"os"
	"strings"
	"testing"
)

func TestAPageKeepsTheRowsThatARunDidNotJudge(t *testing.T) {
	row := func(name, ratios, verdict string) string {
		var line strings.Builder
		printCells(&line, "`"+name+"`", "", "", "", "", "", ratios, verdict)
		return line.String()
	}
	oldA, oldC := row("a", "3.0x spark (2x)", "yes"), row("c", "4.0x spark (2x)", "yes")
	newA, newB := row("a", "9.0x spark (2x); 1.5x duckdb (2x)", "**no**"), row("b", "2.0x spark (2x)", "yes")
	got := withRows("above\n"+oldA+oldC+"below\n", newB+newA+row("c", "", notJudged), []string{"a", "b", "c"})
	if want := "above\n" + newA + newB + oldC + "below\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if b, _ := barOf(rowsIn(got)[0]); b != (bar{row: "a", peer: "duckdb", ratio: 1.5, target: 2}) {
		t.Errorf("the bar is %+v, want the miss", b)
	}
}

func TestTheChartShowsThePagesTable(t *testing.T) {
	page, err := os.ReadFile("../docs/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	drawn, err := os.ReadFile("../docs/" + chartFile)
	if err != nil {
		t.Fatal(err)
	}
	if string(drawn) != chart(rowsIn(string(page))) {
		t.Error("the chart is out of date: measure a row with -page ../docs/performance.md")
	}
}
