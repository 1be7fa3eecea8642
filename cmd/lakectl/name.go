package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

const usualName = "lakectl"

// program is the name that this run was started by. lakeFS has a lakectl too, so ours
// may be installed under another, which help, hints and completions must then use.
var program = usualName

// programName keeps the usual name in place of one that a shell would need quoted.
func programName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".exe")
	if name != usualName && regexp.MustCompile(`^\w[\w.-]*$`).MatchString(name) {
		return name
	}
	return usualName
}

// named puts the program's name in the commands that a help or a hint shows.
func named(text string) string {
	return strings.ReplaceAll(text, usualName+" ", program+" ")
}

func nameHelp(cmd *cobra.Command) {
	cmd.Long, cmd.Example = named(cmd.Long), named(cmd.Example)
	for _, sub := range cmd.Commands() {
		nameHelp(sub)
	}
}
