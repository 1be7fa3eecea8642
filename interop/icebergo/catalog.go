package icebergo

import (
	"context"
	"maps"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/sql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"

	"github.com/lakekit/lakekit/interop/peer"
)

// Open returns the lake's catalog, which the caller closes.
func Open(ctx context.Context, lake peer.Lake) (*sql.Catalog, error) {
	properties := iceberg.Properties{
		"type": "sql", "warehouse": lake.Warehouse,
		"uri": lake.URI, sql.DriverKey: "pgx", sql.DialectKey: string(sql.Postgres),
	}
	if lake.Properties != nil {
		maps.Copy(properties, *lake.Properties)
	}
	if file, ok := strings.CutPrefix(lake.URI, "sqlite:///"); ok {
		// Its quickest setting: iceberg-go syncs no other file either.
		properties["uri"] = "file:" + file + "?_pragma=synchronous(off)&_pragma=busy_timeout(10000)"
		properties[sql.DriverKey], properties[sql.DialectKey] = "sqlite", string(sql.SQLite)
	}
	opened, err := catalog.Load(ctx, "default", properties)
	if err != nil {
		return nil, err
	}
	return opened.(*sql.Catalog), nil
}
