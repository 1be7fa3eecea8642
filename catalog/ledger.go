package catalog

import "strings"

// LedgerNamespace holds the companion tables that remember which files and load IDs
// other tables have taken.
const LedgerNamespace = "lakekit_ledgers"

// LedgerWriter is the writer whose checkpoint says how much of its ledger a table has.
const LedgerWriter = "lakekit.ledger"

// LedgerOf names the ledger of the table with a UUID. So the ledger follows a rename
// by any engine, and a new table under an old name has none.
func LedgerOf(uuid string) Ident {
	return Ident{LedgerNamespace, "of_" + strings.ReplaceAll(strings.ToLower(uuid), "-", "")}
}

// IsLedger reports whether the name is that of a ledger.
func (n Ident) IsLedger() bool {
	return n.Namespace == LedgerNamespace && strings.HasPrefix(n.Table, "of_")
}
