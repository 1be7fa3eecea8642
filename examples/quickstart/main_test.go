package main

import (
	"os"
	"strings"
	"testing"
)

func TestOutputIsTheOneInTheReadme(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), t.TempDir(), &out); err != nil {
		t.Fatal(err)
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(readme), "```text\n"+out.String()+"```") {
		t.Errorf("the README does not show this output:\n%s", &out)
	}
}
