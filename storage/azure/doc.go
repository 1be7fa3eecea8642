// Package azure serves abfs, abfss, wasb and wasbs locations from Azure Blob
// Storage and Data Lake Storage Gen2. Import it for its effect:
//
//	import _ "github.com/lakekit/lakekit/storage/azure"
//
// A location is SCHEME://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or
// SCHEME://CONTAINER/PATH where the settings name the account. Those are
// Iceberg's adls.* properties, then the AZURE_STORAGE_ variables, then Azure's
// default credentials.
package azure
