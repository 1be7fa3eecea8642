package restapi_test

import (
	"testing"

	_ "github.com/lakekit/lakekit/catalog/postgres"
)

// TestOnPostgres repeats the tests whose outcome rests on the catalog's database.
func TestOnPostgres(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"namespaces":         TestNamespaces,
		"names":              TestNamesInPaths,
		"views":              TestViews,
		"create":             TestCreate,
		"rename":             TestRename,
		"register":           TestRegister,
		"purge":              TestPurge,
		"lost swap":          TestALostSwapIsRetried,
		"client hangs up":    TestACommitOutlivesItsClient,
		"transactions":       TestTransactions,
		"rival transactions": TestRivalTransactionsLoseNothing,
		"ledgers":            TestALedgerHasItsTablesRights,
		"expiry":             TestAnExpirySparesWhatIsMadeMeanwhile,
		"a table's life":     TestATablesLifeThroughTheServer,
	} {
		t.Run(name, test)
	}
}
