// Package metadata reads and writes an Iceberg table's metadata JSON, in format
// versions 1 to 3. It does no I/O.
//
// A [Table] is one version of that file and never changes, so it can be shared
// and cached. [Parse] reads one and [New] makes a table's first. A commit checks
// its [Requirement]s with [Table.Check], and gets the next version by giving its
// [Update]s to [Table.Apply]. Both are named as in Iceberg's REST protocol.
//
// For a server, [DecodeUpdate], [DecodeRequirement] and [DecodeDefinition] read what
// a REST client sends, and [Create] makes a table from updates. These follow Iceberg's
// Java library: it is the server that numbers schemas, specs and sort orders. They
// let through types and transforms that lakekit cannot compute, and refuse what
// would leave Java unable to load the table. A [View] is the same for a view.
//
// Nearly all of a long-lived table's JSON is history that a commit does not
// touch. So snapshots, log entries and former schemas stay as the bytes that
// were read, and are decoded on demand; [Table.Encode] copies them and encodes
// only what is new. This is why their getters return errors. It is also how keys
// that this package does not know survive a commit.
//
// Input is refused past [MaxSize] bytes, past 16 MiB in one schema, snapshot or
// set of properties, and past about a million entries in one list. A client's commit
// may add up to 256 schemas, specs and sort orders.
package metadata
