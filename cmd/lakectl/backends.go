package main

// The back ends register themselves.
import (
	_ "github.com/lakekit/lakekit/catalog/glue"
	_ "github.com/lakekit/lakekit/catalog/hive"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	_ "github.com/lakekit/lakekit/catalog/rest"
	_ "github.com/lakekit/lakekit/storage/azure"
	_ "github.com/lakekit/lakekit/storage/gcs"
	_ "github.com/lakekit/lakekit/storage/s3"
)
