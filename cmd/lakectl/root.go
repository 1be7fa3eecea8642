package main

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/output"
)

// app is what the commands of one run share.
type app struct {
	// flags holds the settings that were given on the command line.
	flags          settings
	format         formatFlag
	zone           zoneFlag
	escapeFormulas bool

	catalog catalog.Catalog // nil until it is needed
	// absentCatalog is the catalog's file, if that did not exist when it was opened.
	absentCatalog string

	progress progress
	// started is set once the command line has been accepted; an error before
	// then is one of usage.
	started bool
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   program,
		Short: "Create, load and read Apache Iceberg tables",
		Long: `Create, load and read Apache Iceberg tables.

With no settings, tables live in ./warehouse, with a SQLite catalog inside it.
Flags override LAKEKIT_WAREHOUSE, LAKEKIT_URI and LAKEKIT_CATALOG, which override
the catalog's entry in .pyiceberg.yaml.

  TABLE   a namespace and a name, as in sales.orders
  EXPR    a SQL condition, as in "city = 'Oslo' and qty > 5"
  WHEN    a snapshot ID, a branch, a tag, a time (2026-07-25) or an age ('2h ago')
  AGE     a length of time, as in 30s, 10m, 2h or 5d

Exit status:

  0    done
  1    failed, and nothing changed
  2    wrong usage
  3    a check or verify found faults
  4    conflict with another writer
  5    outcome unknown; 'lakectl resolve' settles it
  6    partly done, and safe to run again
  99   nothing to do (only with --skip-if-empty)`,
		Example: `  lakectl append sales.orders orders.csv --create --partition 'day(ordered_at)'
  lakectl scan sales.orders --where "city = 'Oslo'" --limit 10
  lakectl time-travel sales.orders --at '2h ago' --count
  lakectl help append`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: refuseUnknownTopic,
	}
	a.format.Format = output.Table
	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.warehouse, "warehouse", "", "keep new tables under `LOCATION` (default ./warehouse)")
	flags.StringVar(&a.flags.uri, "uri", "", "the catalog's `URI`: sqlite:///FILE, postgres://HOST/DATABASE, https://HOST, thrift://HOST or glue://")
	flags.StringVar(&a.flags.name, "catalog", "", "the catalog's `NAME`, which also picks its entry in .pyiceberg.yaml (default \"default\")")
	flags.VarP(&a.format, "output", "o", "print results as table, json, jsonl or csv; rows also as parquet or arrow")
	flags.BoolVar(&a.escapeFormulas, "escape-formulas", false, "make -o csv safe to open in a spreadsheet: put ' before text such as =A1")
	flags.Var(&a.zone, "timezone", "read and print times in ZONE, such as Europe/Oslo (default: the table's lakekit.timezone, or UTC)")
	completeFlag(root, "output", outputFormats()...)

	cobra.EnableCommandSorting = false
	addGroup(root, "Rows:", a.appendCommand(), a.ingestCommand(), a.overwriteCommand(), a.upsertCommand(), a.updateCommand(), a.deleteCommand(),
		a.addFilesCommand(), a.scanCommand(), a.timeTravelCommand(), a.changesCommand(), a.profileCommand())
	addGroup(root, "Tables:", a.createCommand(), a.listCommand(), a.describeCommand(), a.schemaCommand(), a.alterCommand(),
		a.renameCommand(), a.dropCommand(), a.registerCommand(), a.namespaceCommand(), a.resolveCommand())
	addGroup(root, "History:", a.historyCommand(), a.inspectCommand(), a.tagCommand(), a.branchCommand(), a.publishCommand(), a.rollbackCommand(),
		a.revertCommand())
	addGroup(root, "Maintenance:", a.maintainCommand(), a.compactCommand(), a.rewriteManifestsCommand(), a.expireCommand(), a.orphansCommand(),
		a.healthCommand(), a.verifyCommand(), a.checkCommand(), a.eraseCommand())
	addGroup(root, "Sharing:", a.serveCommand())
	nameHelp(root)
	return root
}

// refuseUnknownTopic speaks before cobra's help command, which would print the topic raw.
func refuseUnknownTopic(cmd *cobra.Command, args []string) (err error) {
	if cmd.Name() == "help" {
		_, _, err = cmd.Root().Find(args)
	}
	return err
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		cmd.Flags().SortFlags = false // related flags are defined together
	}
	root.AddCommand(commands...)
}

// printsRows is the annotation of commands that can write the binary formats.
const printsRows = "prints rows"

// run makes a command's action into cobra's.
func (a *app) run(action func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if a.format.IsBinary() && cmd.Annotations[printsRows] == "" {
			return errOnlyRows(a.format.Format)
		}
		if a.escapeFormulas && a.format.Format != output.CSV {
			return usagef("--escape-formulas is only for -o csv")
		}
		a.started = true
		return action(cmd.Context(), args)
	}
}

func (a *app) close() {
	a.progress.end()
	if a.catalog != nil {
		_ = a.catalog.Close() // every commit is durable by now
	}
}

// release is set by the linker in a release; other builds get their version from go.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
