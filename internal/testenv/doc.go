// Package testenv finds what tests need from outside the repository.
//
// [Postgres], [S3], [GCS], [Azure], [Glue], [Hive] and [REST] give a test its settings for
// a server, and [SharedData] the path of sample data. Where one is missing they call
// [SkipOrFail].
//
// To make things go wrong, [StartPostgres] runs a server that a test may crash, [NewProxy]
// cuts connections, and [NewHTTPProxy] fails single requests.
package testenv
