package main

import "testing"

func TestAServersWarehouseHasNoDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, variable := range []string{"HOME", "PYICEBERG_HOME", "LAKEKIT_URI", "LAKEKIT_WAREHOUSE"} {
		t.Setenv(variable, "")
	}
	for _, c := range []struct{ kind, uri, warehouse, wantURI, wantWarehouse string }{
		{"rest", "https://catalog", "", "https://catalog", ""},
		{"", "http://catalog", "sales", "http://catalog", "sales"},
		{"hive", "thrift://metastore", "", "thrift://metastore", ""},
		{"GLUE", "", "", "glue://", ""},
		{"sql", "postgres://db/lake", "", "postgres://db/lake", "warehouse"},
	} {
		t.Setenv("PYICEBERG_CATALOG__X__TYPE", c.kind)
		t.Setenv("PYICEBERG_CATALOG__X__URI", c.uri)
		t.Setenv("PYICEBERG_CATALOG__X__WAREHOUSE", c.warehouse)
		if s, err := (settings{name: "x"}).resolved(); err != nil || s.uri != c.wantURI || s.warehouse != c.wantWarehouse {
			t.Errorf("%v gave %v, %v", c, s, err)
		}
	}
}
