// Package partition decides which rows belong together in a file.
//
// A [Spec] is a list of fields, each a [Transform] of one column. Users write
// and filter the columns and never see the fields, so the layout can change
// without breaking a query:
//
//	spec, err := partition.ParseSpec("day(at), bucket(16, id), city", s)
//
// A row's values for those fields are its [Tuple], and all the rows of a data
// file share one. A [Splitter] groups the rows of a batch by tuple, and [Apply]
// transforms a single value, such as a filter's literal, with the same code.
// [Path] names a tuple's folder. Readers never look at that name: they take
// the tuple from the manifest.
//
// Times are partitioned in UTC. Null transforms to null, and every NaN is the
// same value. A value whose transform does not fit its type is refused, since
// a wrapped result would hide its row from filters.
//
// A [SortOrder] lists the transforms by which rows are ordered within a file.
package partition
