package glue_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	_ "github.com/lakekit/lakekit/catalog/glue"
	"github.com/lakekit/lakekit/internal/awsconfig"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

var (
	orders = catalogtest.Orders
	sold   = catalog.Ident{Namespace: "sales", Table: "sold"}
)

// A lake is a catalog, with a client of Glue that stands for other tools.
type lake struct {
	*catalogtest.Lake
	properties map[string]string
	glue       *awsglue.Client
}

func newLake(t *testing.T) lake {
	t.Parallel()
	uri, properties := testenv.Glue(t)
	l := lake{Lake: catalogtest.NewLake(t, uri, catalog.Properties(properties)), properties: properties}
	config, err := awsconfig.Load(t.Context(), properties, "glue")
	l.Check(err)
	l.glue = awsglue.NewFromConfig(config, func(o *awsglue.Options) { o.BaseEndpoint = aws.String(properties["glue.endpoint"]) })
	return l
}

func (l lake) openWith(key, value string) catalog.Catalog {
	properties := maps.Clone(l.properties)
	properties[key] = value
	return l.Open(catalog.Properties(properties))
}

// A meddler gets a request, and may pass it on to Glue.
type meddler func(w http.ResponseWriter, pass func(http.ResponseWriter))

// meddle opens the catalog so that its first request for an operation meets m.
func (l lake) meddle(operation string, m meddler) catalog.Catalog {
	endpoint, err := url.Parse(l.properties["glue.endpoint"])
	l.Check(err)
	relay := httputil.NewSingleHostReverseProxy(endpoint)
	var once sync.Once
	met := false
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first := false
		if r.Header.Get("X-Amz-Target") == "AWSGlue."+operation {
			once.Do(func() { first, met = true, true })
		}
		if pass := func(w http.ResponseWriter) { relay.ServeHTTP(w, r) }; first {
			m(w, pass)
		} else {
			pass(w)
		}
	}))
	l.Cleanup(func() {
		if server.Close(); !met {
			l.Errorf("no %s was sent", operation)
		}
	})
	return l.openWith("glue.endpoint", server.URL)
}

func refuse(code, message string) meddler {
	return func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, fmt.Sprintf(`{"__type":%q,"message":%q}`, code, message))
	}
}

func hangUp(http.ResponseWriter, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

func afterDoingIt(m meddler) meddler {
	return func(w http.ResponseWriter, pass func(http.ResponseWriter)) {
		pass(httptest.NewRecorder())
		m(w, pass)
	}
}

func (l lake) after(rival func() error) meddler {
	return func(w http.ResponseWriter, pass func(http.ResponseWriter)) {
		if err := rival(); err != nil {
			l.Error(err)
		}
		pass(w)
	}
}

func (l lake) entry(name catalog.Ident) *types.Table {
	reply, err := l.glue.GetTable(l.Context(), &awsglue.GetTableInput{DatabaseName: &name.Namespace, Name: &name.Table})
	l.Check(err)
	return reply.Table
}

// annotate edits orders as a person would in Glue's console.
func (l lake) annotate() error {
	t := l.entry(orders)
	t.Parameters["team"], t.StorageDescriptor.Columns[0].Comment = "finance", aws.String("the key")
	_, err := l.glue.UpdateTable(l.Context(), &awsglue.UpdateTableInput{DatabaseName: t.DatabaseName, TableInput: &types.TableInput{
		Name: t.Name, Parameters: t.Parameters, StorageDescriptor: t.StorageDescriptor,
		Owner: aws.String("ledger"), Description: aws.String("all orders"), Retention: 7,
	}})
	return err
}

func (l lake) wantTables(want ...catalog.Ident) {
	l.Helper()
	got, err := l.Catalog.Tables(l.Context(), "")
	l.Check(err)
	catalogtest.Equal(l.Lake, got, want)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	catalogtest.RunOn(t, func(t *testing.T) *catalogtest.Lake {
		uri, properties := testenv.Glue(t)
		return catalogtest.NewLake(t, uri, catalog.Properties(properties))
	}, catalogtest.PlainNames, catalogtest.OneCatalog)
}

func TestACommitKeepsAnEditThatCameBetween(t *testing.T) {
	l := newLake(t)
	base := l.Create(orders)
	next, err := l.meddle("UpdateTable", l.after(l.annotate)).Commit(t.Context(), base, catalogtest.Append(base, 1))
	l.Check(err)
	got := l.entry(orders)
	catalogtest.Equal(l.Lake, got.Parameters, map[string]string{
		"table_type": "ICEBERG", "metadata_location": next.Location, "previous_metadata_location": base.Location, "team": "finance",
	})
	column := got.StorageDescriptor.Columns[0]
	catalogtest.Equal(l.Lake,
		aws.ToStringSlice([]*string{got.TableType, got.Owner, got.Description, got.StorageDescriptor.Location, column.Name, column.Type, column.Comment}),
		[]string{"EXTERNAL_TABLE", "ledger", "all orders", base.Metadata.Location, "id", "bigint", "the key"})
	catalogtest.Equal(l.Lake, got.Retention, 7)
	catalogtest.Equal(l.Lake, column.Parameters,
		map[string]string{"iceberg.field.id": "1", "iceberg.field.optional": "true", "iceberg.field.current": "true"})
}

func TestACommitLosesToOneThatCameBetween(t *testing.T) {
	l := newLake(t)
	base := l.Create(orders)
	cat := l.meddle("UpdateTable", l.after(func() error { return catalogtest.AppendUntilDone(t.Context(), l.Catalog, orders, 1) }))
	_, err := cat.Commit(t.Context(), base, catalogtest.Append(base, 2))
	l.WantError(err, catalog.ErrConflict)
	catalogtest.Equal(l.Lake, l.History(orders), []int64{1})
}

func TestACommitIsMadeOnceWhateverBecomesOfItsReply(t *testing.T) {
	t.Parallel()
	for name, m := range map[string]meddler{
		"request lost": hangUp,
		"reply lost":   afterDoingIt(hangUp),
		"timed out":    afterDoingIt(refuse("OperationTimeoutException", "")),
		"throttled":    refuse("ThrottlingException", "Rate exceeded"),
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			base := l.Stage(orders, nil)
			for i, operation := range []string{"CreateTable", "UpdateTable"} {
				var err error
				base, err = l.meddle(operation, m).Commit(t.Context(), base, catalogtest.Append(base, int64(i+1)))
				l.Check(err)
			}
			catalogtest.Equal(l.Lake, l.History(orders), []int64{1, 2})
		})
	}
}

func TestARefusalIsCertainAndQuotesNoSecret(t *testing.T) {
	l := newLake(t)
	base := l.Create(orders)
	for _, operation := range []string{"GetTable", "UpdateTable"} {
		cat := l.meddle(operation, refuse("InvalidSignatureException", "x-amz-security-token:hush"))
		_, err := cat.Commit(t.Context(), base, catalogtest.Append(base, 1))
		if !errors.Is(err, catalog.ErrNotApplied) || errors.Is(err, catalog.ErrUnknown) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", operation, err)
		}
	}
	catalogtest.Equal(l.Lake, l.Store.Locations(), []string{base.Location})
}

func TestARenameLosesNoCommit(t *testing.T) {
	l := newLake(t)
	l.Create(orders)
	early := l.meddle("UpdateTable", l.after(func() error { return catalogtest.AppendUntilDone(t.Context(), l.Catalog, orders, 1) }))
	l.WantError(early.Rename(t.Context(), orders, sold), catalog.ErrConflict)

	base := l.Load(orders)
	late := l.meddle("CreateTable", l.after(func() error {
		if _, err := l.Catalog.Commit(t.Context(), base, catalogtest.Append(base, 2)); !errors.Is(err, catalog.ErrNoTable) {
			return fmt.Errorf("a commit during the rename gave %w", err)
		}
		return nil
	}))
	l.Check(late.Rename(t.Context(), orders, sold))
	catalogtest.Equal(l.Lake, l.History(sold), []int64{1})
}

func TestAnInterruptedRenameIsFinishedByAnother(t *testing.T) {
	t.Parallel()
	for operation, m := range map[string]meddler{"UpdateTable": afterDoingIt(hangUp), "CreateTable": afterDoingIt(hangUp), "DeleteTable": hangUp} {
		t.Run(operation, func(t *testing.T) {
			l := newLake(t)
			base := l.Create(orders)
			l.WantError(l.meddle(operation, m).Rename(t.Context(), orders, sold), catalog.ErrUnknown)
			survey, err := l.Catalog.Survey(t.Context())
			l.Check(err)
			catalogtest.Equal(l.Lake, survey.Pointers[0], catalog.Pointer{Name: orders, Location: base.Location})
			if operation == "DeleteTable" {
				l.Check(catalogtest.AppendUntilDone(t.Context(), l.Catalog, sold, 1))
			}
			l.Check(l.Catalog.Rename(t.Context(), orders, sold))
			l.wantTables(sold)
			l.Create(orders)
		})
	}
}

func TestARefusedRenameLeavesTheTable(t *testing.T) {
	l := newLake(t)
	l.Create(orders)
	l.WantError(l.meddle("CreateTable", refuse("AccessDeniedException", "")).Rename(t.Context(), orders, sold), catalog.ErrNotApplied)
	l.wantTables(orders)

	rival := l.Stage(sold, nil)
	cat := l.meddle("CreateTable", l.after(func() error {
		_, err := l.Catalog.Commit(t.Context(), rival, catalog.Change{})
		return err
	}))
	l.WantError(cat.Rename(t.Context(), orders, sold), catalog.ErrTableExists)
	l.wantTables(orders, sold)
}

func TestOtherKindsOfTableAreLeftAlone(t *testing.T) {
	l := newLake(t)
	ctx := t.Context()
	l.Check(l.Catalog.CreateNamespace(ctx, "sales"))
	_, err := l.glue.CreateTable(ctx, &awsglue.CreateTableInput{DatabaseName: &orders.Namespace, TableInput: &types.TableInput{Name: &orders.Table}})
	l.Check(err)
	l.wantTables()
	l.WantError(l.Catalog.Drop(ctx, orders), catalog.ErrNoTable)
	l.WantError(l.Catalog.Rename(ctx, orders, sold), catalog.ErrNoTable)
	l.WantError(l.Catalog.DropNamespace(ctx, "sales"), catalog.ErrNamespaceNotEmpty)
	_, err = l.Catalog.Stage(ctx, orders, metadata.Definition{})
	l.WantError(err, catalog.ErrTableExists)
}

func TestListingsTakeEveryPage(t *testing.T) {
	l := newLake(t)
	var names []catalog.Ident
	for _, text := range []string{"a.t", "b.t", "c.t", "c.u", "c.v"} {
		name, err := catalog.ParseIdent(text)
		l.Check(err)
		names = append(names, l.Create(name).Name)
	}
	l.wantTables(names...)
}

func TestATableGoesInItsDatabasesLocation(t *testing.T) {
	l := newLake(t)
	_, err := l.glue.CreateDatabase(t.Context(),
		&awsglue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &orders.Namespace, LocationUri: aws.String("mem://own/")}})
	l.Check(err)
	s, err := schema.Parse("id long")
	l.Check(err)
	staged, err := l.Open(catalog.Warehouse("")).Stage(t.Context(), orders, metadata.Definition{Schema: s})
	l.Check(err)
	if !strings.HasPrefix(staged.Metadata.Location, "mem://own/orders-") {
		t.Errorf("the table is in %s", staged.Metadata.Location)
	}
}

func TestNames(t *testing.T) {
	l := newLake(t)
	for _, text := range []string{"sales.Orders", "Sales.orders", "sales.eu.orders", "my-sales.orders", "sales.my-orders"} {
		name, err := catalog.ParseIdent(text)
		l.Check(err)
		_, err = l.Catalog.Stage(t.Context(), name, metadata.Definition{})
		l.WantError(err, catalog.ErrName)
	}
	l.Check(l.openWith("glue.skip-name-validation", "true").CreateNamespace(t.Context(), "my-sales"))
	l.wantTables(l.Create(catalog.Ident{Namespace: "my-sales", Table: "orders"}).Name)
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct{ uri, key, value, want string }{
		{"glue://key:hush@123456789012", "", "", "URI is not valid"},
		{"glue://", "glue.skip-archive", "maybe", "true or false"},
		{"glue://", "glue.lakeformation-enabled", "true", "Lake Formation"},
		{"glue://", "lock-impl", "DynamoDbLockManager", "version check"},
	} {
		_, err := catalog.Open(t.Context(), c.uri, catalog.Properties(map[string]string{c.key: c.value}))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s with %s: %v", c.uri, c.key, err)
		}
	}
}
