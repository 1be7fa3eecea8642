package ingest_test

import (
	"os"
	"testing"
)

func TestFolderLoadsLinkedFilesOnce(t *testing.T) {
	z := newDropZone(t)
	link := func(name, target string) {
		if err := os.Symlink(target, z.path(name)); err != nil {
			t.Skip(err)
		}
	}
	outside := writeFile(t, "elsewhere", "id\n1\n")
	z.drop("own.csv", "2")
	z.drop(".hidden", "3")
	link("b.csv", outside)
	link("c.csv", outside)
	link("latest.csv", "own.csv")
	link("shown.csv", ".hidden")
	z.ingest("0 known, b.csv loaded, c.csv skipped, latest.csv skipped, own.csv loaded, shown.csv loaded")

	link("a.csv", outside)
	link("broken.csv", "missing")
	link("folder", t.TempDir())
	z.ingest("3 known, a.csv skipped, broken.csv skipped, c.csv skipped, folder skipped, latest.csv skipped")
	z.holds("1", "2", "3")
}
