// Package rest is the client of Iceberg's REST catalog protocol. Importing it makes
// [catalog.Open] serve http:// and https:// URIs:
//
//	cat, err := catalog.Open(ctx, "https://catalog.example.com",
//		catalog.Warehouse("sales"), catalog.Properties(map[string]string{"credential": "ID:SECRET"}))
//
// The server applies each commit to the version that is current, and the protocol has
// no way to say "only if nothing has changed". So what a commit assumes is kept in
// three ways:
//
//   - Requirements that the protocol has are sent, with more on the refs that the
//     updates touch.
//   - That a snapshot still exists is tested by the server too: the commit tags it and
//     removes the tag. So is the format version, which must fit a new snapshot.
//   - A [metadata.AssertThat] is judged here, on a version that was read just before.
//     A commit that lands between the two is not seen.
//
// An update that the protocol lacks fails with [errors.ErrUnsupported].
//
// lakekit's own server takes what the protocol lacks, so there neither gap exists.
package rest
