package main

// The command reference, the man pages and the completions are made from the commands
// themselves. That is done here, in a test, so that lakectl links none of it.

//go:generate go test -run TestCommandReferenceIsCurrent . -rewrite

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var (
	rewriteReference = flag.Bool("rewrite", false, "write docs/commands.md anew")
	shareFolder      = flag.String("share", "", "keep the man pages and completions in this `folder`, for a release")
)

const referenceFile = "../../docs/commands.md"

func TestCommandReferenceIsCurrent(t *testing.T) {
	want := commandReference((&app{}).rootCommand())
	if *rewriteReference {
		if err := os.WriteFile(referenceFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referenceFile)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("docs/commands.md is stale; run: go generate ./cmd/lakectl\n%s", diff)
	}
}

func TestManPagesAndCompletions(t *testing.T) {
	folder := *shareFolder
	if folder == "" {
		folder = t.TempDir()
	}
	if err := writeShare((&app{}).rootCommand(), folder); err != nil {
		t.Fatal(err)
	}
	for file, texts := range map[string][]string{
		"man/lakectl.1":            {".SH COMMANDS", "lakectl-rewrite-manifests"},
		"man/lakectl-scan.1":       {"!= < <= > >=", "count(*), count(COL)", "--where EXPR", "-o parquet > flights.parquet"},
		"man/lakectl-tag-create.1": {"lakectl tag create TABLE NAME"},
		"completions/lakectl.bash": {"__start_lakectl"},
		"completions/_lakectl":     {"#compdef lakectl"},
	} {
		page, err := os.ReadFile(filepath.Join(folder, file))
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range texts {
			if !strings.Contains(string(page), text) {
				t.Errorf("%s lacks %q:\n%s", file, text, page)
			}
		}
	}
}

// withSubcommands returns cmd and every command below it, in the order of the help.
func withSubcommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, withSubcommands(sub)...)
	}
	return all
}

func commandReference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("<!-- Generated from the commands' help by: go generate ./cmd/lakectl -->\n\n# Command reference\n\n" +
		"This is what `lakectl help COMMAND` prints. [lakectl](cli.md) explains the settings and the output.\n")
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n| %s | |\n| --- | --- |\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				fmt.Fprintf(&page, "| [%s](#%s) | %s |\n", cmd.Name(), pageName(cmd), escapeMarkdown(cmd.Short))
			}
		}
	}
	for _, cmd := range withSubcommands(root) {
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n```\n\n%s\n", cmd.CommandPath(), synopsis(cmd), helpAsMarkdown(cmd))
		fmt.Fprintf(&page, "\n```sh\n%s\n```\n", examples(cmd))
		if flags := flagsOf(cmd); flags != nil {
			heading := "flag"
			if cmd == root {
				heading = "flag of every command"
			}
			fmt.Fprintf(&page, "\n| %s | |\n| --- | --- |\n", heading)
			for _, f := range flags {
				fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(f.spelling, "|", `\|`), f.meaning)
			}
		}
	}
	return page.String()
}

func writeShare(root *cobra.Command, folder string) error {
	man, completions := filepath.Join(folder, "man"), filepath.Join(folder, "completions")
	err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755))
	for _, cmd := range withSubcommands(root) {
		err = errors.Join(err, os.WriteFile(filepath.Join(man, pageName(cmd)+".1"), manPage(cmd), 0o644))
	}
	return errors.Join(err,
		root.GenBashCompletionFileV2(filepath.Join(completions, "lakectl.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_lakectl")),
		root.GenFishCompletionFile(filepath.Join(completions, "lakectl.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "lakectl.ps1")))
}

func manPage(cmd *cobra.Command) []byte {
	var page strings.Builder
	fmt.Fprintf(&page, "%% %q 1 \"\" lakekit \"lakekit manual\"\n\n# NAME\n\n%s - %s\n\n# SYNOPSIS\n\n**%s**\n\n# DESCRIPTION\n\n%s\n",
		strings.ToUpper(pageName(cmd)), pageName(cmd), escapeMarkdown(cmd.Short), escapeMarkdown(synopsis(cmd)), helpAsMarkdown(cmd))
	if cmd.HasSubCommands() {
		page.WriteString("\n# COMMANDS\n")
		for _, sub := range cmd.Commands() {
			fmt.Fprintf(&page, "\n**%s**(1)\n: %s\n", pageName(sub), escapeMarkdown(sub.Short))
		}
	}
	if flags := flagsOf(cmd); flags != nil {
		page.WriteString("\n# OPTIONS\n")
		for _, f := range flags {
			fmt.Fprintf(&page, "\n**%s**\n: %s\n", escapeMarkdown(f.spelling), f.meaning)
		}
	}
	fmt.Fprintf(&page, "\n# EXAMPLES\n\n```\n%s\n```\n", examples(cmd))
	if cmd.HasParent() {
		page.WriteString("\n# SEE ALSO\n\n**lakectl**(1), for the options of every command and the exit status.\n")
	}
	return md2man.Render([]byte(page.String()))
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func synopsis(cmd *cobra.Command) string {
	if cmd.HasSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

var indentedLines = regexp.MustCompile(`(?m)(^  .*\n)+`)

// helpAsMarkdown keeps the layout of indented lines.
func helpAsMarkdown(cmd *cobra.Command) string {
	text := cmd.Long + "\n"
	if cmd.Long == "" {
		text = cmd.Short + ".\n"
	}
	var parts []string
	blocks := indentedLines.FindAllString(text, -1)
	for i, prose := range indentedLines.Split(text, -1) {
		parts = append(parts, escapeMarkdown(strings.TrimSpace(prose)))
		if i < len(blocks) {
			parts = append(parts, "```text\n"+dedent(blocks[i])+"```")
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

func examples(cmd *cobra.Command) string { return dedent(cmd.Example) }

func dedent(lines string) string { return strings.ReplaceAll("\n"+lines, "\n  ", "\n")[1:] }

var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "|", `\|`, "`", "\\`").Replace

// flagHelp is a flag as it is typed, and its meaning as Markdown.
type flagHelp struct{ spelling, meaning string }

func flagsOf(cmd *cobra.Command) (flags []flagHelp) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		// pflag lays out one flag as "-o, --output FORMAT   meaning (default …)".
		alone := pflag.NewFlagSet("", pflag.ContinueOnError)
		alone.AddFlag(f)
		spelling, meaning, _ := strings.Cut(strings.TrimSpace(alone.FlagUsages()), "   ")
		flags = append(flags, flagHelp{spelling, escapeMarkdown(strings.Join(strings.Fields(meaning), " "))})
	})
	return flags
}
