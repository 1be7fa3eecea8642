package interop

import (
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/interop/peer"
)

// kitPasses is how many of the kit's tests pass. Fewer would mean that JUnit did not find them all.
const kitPasses = 154

// kitSkips gives the reason for each test that the kit skips. docs/compatibility.md has the same list.
var kitSkips = map[string]string{
	"testNamespaceWithDot()":                "the SQL catalogs join a namespace's levels with dots",
	"listNamespacesWithEmptyNamespace()":    rootHoldsNothing,
	"createAndDropEmptyNamespace()":         rootHoldsNothing,
	"namespacePropertiesOnEmptyNamespace()": rootHoldsNothing,
	"listTablesInEmptyNamespace()":          rootHoldsNothing,
	"listViewsInEmptyNamespace()":           rootHoldsNothing,
}

const rootHoldsNothing = "the REST API has no path for the namespace with no levels"

// A junitCase is one test in JUnit's XML report.
type junitCase struct {
	Name     string   `xml:"name,attr"`
	Skipped  *string  `xml:"skipped"`
	Failures []string `xml:"failure"`
	Errors   []string `xml:"error"`
}

func TestServerPassesJavasCompatibilityKit(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, lake peer.Lake) {
		t.Parallel()
		scratch := filepath.Join(strings.TrimPrefix(lake.Warehouse, "file://"), "scratch")
		check(t, os.Mkdir(scratch, 0o750))
		reports := t.TempDir()
		output, exit := must(peer.CompatibilityKit(t.Context(), serve(t, lake).url, scratch, reports))(t).CombinedOutput()
		report, err := os.ReadFile(filepath.Join(reports, "TEST-junit-jupiter.xml"))
		if err != nil {
			t.Fatalf("the kit left no report: %v, %v\n%s", exit, err, output)
		}
		checkKitReport(t, report)
		if exit != nil && !t.Failed() {
			t.Errorf("the kit failed outside its tests: %v\n%s", exit, output)
		}
	})
}

func checkKitReport(t *testing.T, report []byte) {
	t.Helper()
	var suite struct {
		Cases []junitCase `xml:"testcase"`
	}
	check(t, xml.Unmarshal(report, &suite))
	passed, notSkipped := 0, maps.Clone(kitSkips)
	for _, c := range suite.Cases {
		switch faults := slices.Concat(c.Failures, c.Errors); {
		case len(faults) > 0:
			t.Errorf("%s: %s", c.Name, withoutLibraryFrames(faults[0]))
		case c.Skipped == nil:
			passed++
		case kitSkips[c.Name] == "":
			t.Errorf("%s was skipped for no known reason: %s", c.Name, withoutLibraryFrames(*c.Skipped))
		default:
			delete(notSkipped, c.Name)
		}
	}
	for name := range notSkipped {
		t.Errorf("%s is listed as skipped, but was not", name)
	}
	if passed < kitPasses {
		t.Errorf("%d tests passed, want %d", passed, kitPasses)
	}
	t.Logf("%d of %d tests passed", passed, len(suite.Cases))
}

// withoutLibraryFrames keeps a Java stack trace's messages, and its frames in the kit's tests.
func withoutLibraryFrames(trace string) string {
	var kept strings.Builder
	for line := range strings.Lines(trace) {
		if !strings.HasPrefix(line, "\tat ") || strings.Contains(line, "CatalogTests.java") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
