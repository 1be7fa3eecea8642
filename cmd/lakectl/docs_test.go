package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestDocsLinksLeadSomewhere(t *testing.T) {
	var (
		link        = regexp.MustCompile(`\]\(([^)\s:]+)\)`)
		heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
		notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
		pages       = docPages(t)
		anchors     = map[string]bool{}
		inIndex     = map[string]bool{}
	)
	for _, page := range pages {
		for _, match := range heading.FindAllStringSubmatch(page.prose, -1) {
			anchors[page.path+"#"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
		}
	}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(page.prose, ""), -1) {
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := page.path
			if file != "" {
				target = path.Join(path.Dir(page.path), file)
			}
			if _, err := fs.Stat(repository, target); err != nil || hasAnchor && !anchors[target+"#"+anchor] {
				t.Errorf("%s: the link to %s leads nowhere", page.path, match[1])
			}
			inIndex[target] = inIndex[target] || page.path == "README.md"
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page.path, "docs/") && !inIndex[page.path] {
			t.Errorf("the README does not list %s", page.path)
		}
	}
}

func TestDocsNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	var (
		// A command starts a line or follows a prompt, a pipe or a variable, and ends where the shell takes over.
		call = regexp.MustCompile(`(?m)(?:^\s*|\$ |\| |^\w+=\S+ )lakectl ((?:'[^'\n]*'|"[^"\n]*"|[^'"|&;<>#\n])+)`)
		word = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
	)
	calls := 0
	for _, page := range docPages(t) {
		code := page.spans()
		for _, block := range page.blocks {
			if block.language == "sh" || block.language == "console" {
				code = append(code, strings.ReplaceAll(block.text, "\\\n", " "))
			}
		}
		for _, match := range call.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
			calls++
			if err := checkCall(word.FindAllString(match[1], -1)); err != nil {
				t.Errorf("%s: lakectl %s: %v", page.path, match[1], err)
			}
		}
	}
	if calls < 100 {
		t.Errorf("found only %d commands", calls)
	}
}

// checkCall looks up a command and its flags. It takes any values, since docs have placeholders for them.
func checkCall(args []string) error {
	if len(args) == 0 || args[0] == "COMMAND" {
		return nil
	}
	root := (&app{}).rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.Flags().ParseAll(rest, func(*pflag.Flag, string) error { return nil }); err != nil {
		return err
	}
	if first := cmd.Flags().Arg(0); cmd.HasSubCommands() && regexp.MustCompile(`^[a-z-]+$`).MatchString(first) {
		return fmt.Errorf("there is no subcommand %s", first)
	}
	return nil
}

// librarySources returns the Go files that are not tests, commands or modules of their own.
func librarySources(t *testing.T) map[string]string {
	other := regexp.MustCompile(`_test\.go$|^(bench|cmd|examples|interop)/`)
	return repositoryFiles(t, func(name string) bool { return path.Ext(name) == ".go" && !other.MatchString(name) })
}

func TestDocsNameOnlyGoThatExists(t *testing.T) {
	members := map[string][]string{} // of packages and of types
	for name, source := range librarySources(t) {
		if strings.Contains(name, "internal/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		addMembers(members, file)
	}
	selector := regexp.MustCompile(`\b(\w+)\.([A-Z]\w*)`)
	for _, page := range docPages(t) {
		code := page.spans()
		for _, block := range page.blocks {
			if block.language == "go" && !page.isWalkthrough() { // those are compiled
				code = append(code, block.text)
			}
		}
		for _, match := range selector.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
			// Capitals alone are a placeholder, as in catalog.NAME.uri.
			if known, ours := members[match[1]]; ours && !slices.Contains(known, match[2]) && match[2] != strings.ToUpper(match[2]) {
				t.Errorf("%s: there is no %s", page.path, match[0])
			}
		}
	}
}

// addMembers records a file's declarations under its package, and the methods and fields of exported types under those.
func addMembers(members map[string][]string, file *ast.File) {
	add := func(owner string, names ...*ast.Ident) {
		if owner == file.Name.Name || ast.IsExported(owner) {
			for _, name := range names {
				members[owner] = append(members[owner], name.Name)
			}
		}
	}
	firstName := func(node ast.Node) string {
		for part := range ast.Preorder(node) {
			if name, ok := part.(*ast.Ident); ok {
				return name.Name
			}
		}
		return ""
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil {
				add(file.Name.Name, node.Name)
			} else {
				add(firstName(node.Recv.List[0].Type), node.Name)
			}
			return false
		case *ast.ValueSpec:
			add(file.Name.Name, node.Names...)
		case *ast.TypeSpec:
			add(file.Name.Name, node.Name)
			for part := range ast.Preorder(node.Type) {
				if field, ok := part.(*ast.Field); ok {
					add(node.Name.Name, field.Names...)
				}
			}
		}
		return true
	})
}

func TestDocsListEveryPropertyOfOurOwn(t *testing.T) {
	// A name ends before its variable part, as lakekit.writer. does before NAME.
	name := regexp.MustCompile("[\"`](lakekit\\.[a-z][a-z.-]*)")
	namesIn := func(files map[string]string) map[string]bool {
		names := map[string]bool{}
		for _, text := range files {
			for _, match := range name.FindAllStringSubmatch(text, -1) {
				names[match[1]] = true
			}
		}
		return names
	}
	sources := librarySources(t)
	maps.DeleteFunc(sources, func(_, source string) bool { return strings.Contains(source, "go.opentelemetry.io/") }) // metrics
	used := namesIn(sources)
	listed := namesIn(repositoryFiles(t, func(name string) bool { return name == "docs/properties.md" }))
	for name := range used {
		if !listed[name] {
			t.Errorf("docs/properties.md lacks %s", name)
		}
	}
	for name := range listed {
		if !used[name] {
			t.Errorf("docs/properties.md lists %s, which the code does not use", name)
		}
	}
}

func TestDocsWalkthroughsQuoteTheExamples(t *testing.T) {
	unindented := func(text string) string { return regexp.MustCompile(`(?m)^\t+`).ReplaceAllString("\n"+text, "") }
	examples := slices.Collect(maps.Values(repositoryFiles(t, func(name string) bool {
		return strings.HasPrefix(name, "examples/") || path.Base(name) == "example_test.go"
	})))
	for _, page := range docPages(t) {
		for _, block := range page.blocks {
			quotes := func(example string) bool { return strings.Contains(unindented(example), unindented(block.text)) }
			if page.isWalkthrough() && (block.language == "go" || block.language == "python") && !slices.ContainsFunc(examples, quotes) {
				t.Errorf("%s: no example has these lines:\n%s", page.path, block.text)
			}
		}
	}
}
