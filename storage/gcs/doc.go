// Package gcs serves gs:// locations from Google Cloud Storage. Import it for
// its effect:
//
//	import _ "github.com/lakekit/lakekit/storage/gcs"
//
// It takes Iceberg's gcs.* properties, and without a token among them, Google's
// Application Default Credentials.
package gcs
