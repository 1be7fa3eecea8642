// Package catalog maps a table's name to its current metadata, and moves it on
// atomically.
//
// [Open] picks a back end by URI. Back ends register by blank import, so a
// program links only those that it uses:
//
//	import _ "github.com/lakekit/lakekit/catalog/postgres"
//
//	cat, err := catalog.Open(ctx, "postgres://db/lake", catalog.Warehouse("/srv/lake"))
//
// Most programs then hand the [Catalog] to package table. Below that, an [Entry]
// is one version of a table, and [Catalog.Commit] makes the next from a [Change]:
// requirements and updates, as in Iceberg's REST protocol.
//
// A commit ends in one of three ways:
//
//   - Done: there is no error, and the change survives power loss.
//   - Refused: nothing changed, so the commit's files may be removed. With
//     [ErrConflict], the change may succeed if it is made again.
//   - Unknown: the error matches [ErrUnknown]. The change may be in the table or
//     may yet arrive. Its files must stay, and making it again may double it.
//
// The SQL back ends hold only a pointer to each table's metadata file. They
// implement [Pointers], and [New] builds the whole commit protocol on that.
// They are also [Served]: they have views, namespace properties, and commits to
// several tables at once.
package catalog
