// Package s3 serves s3://, s3a:// and s3n:// locations, from Amazon S3 or a
// compatible server. Import it for its effect:
//
//	import _ "github.com/lakekit/lakekit/storage/s3"
//
// It is set up by Iceberg's "s3." and "client." properties, and then by the
// standard AWS environment and profiles.
//
// A file is published only if its key is free, in one request or in parts as they fill.
// The uploads of a process share 64 MiB of memory, and what does not fit waits on disk.
// Credentials that a REST catalog vends are renewed before they expire.
package s3
