package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

const repositoryRoot = "../.."

var repository = os.DirFS(repositoryRoot)

// A docPage is a Markdown file of the repository.
type docPage struct {
	path   string
	prose  string // all but the blocks
	blocks []docBlock
}

// A docBlock is fenced text. Its remark is the HTML comment on the line above it.
type docBlock struct{ remark, language, text string }

var fenced = regexp.MustCompile("(?ms)(?:^<!-- ([^\n]*) -->\n)?^ *```(\\w*)\n(.*?)^ *```$")

func docPages(t *testing.T) (pages []docPage) {
	for name, text := range repositoryFiles(t, func(name string) bool { return path.Ext(name) == ".md" }) {
		page := docPage{path: name, prose: fenced.ReplaceAllString(text, "")}
		for _, match := range fenced.FindAllStringSubmatch(text, -1) {
			page.blocks = append(page.blocks, docBlock{match[1], match[2], match[3]})
		}
		pages = append(pages, page)
	}
	return pages
}

// repositoryFiles returns the text of the wanted files by path. There must be some.
func repositoryFiles(t *testing.T, wanted func(name string) bool) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata" || name == "dist"):
			return fs.SkipDir
		case entry.IsDir() || !wanted(name):
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

// isWalkthrough says whether a reader follows the page from top to bottom, in an empty folder.
func (p docPage) isWalkthrough() bool {
	return p.path == "README.md" || p.path == "docs/tutorial.md" || path.Dir(p.path) == "docs/how-to"
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// spans returns the code within the page's sentences and tables.
func (p docPage) spans() (spans []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		spans = append(spans, strings.ReplaceAll(match[1], "\n", " "))
	}
	return spans
}
