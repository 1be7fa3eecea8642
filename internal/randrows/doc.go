// Package randrows generates schemas, partition specs, values and batches for
// property tests.
//
//	s := randrows.Schema().Draw(t, "schema")
//	spec := randrows.Spec(s).Draw(t, "spec")
//	b := randrows.Writable(spec, s, 50).Draw(t, "rows")
//
// Values lean towards the edges of their types and repeat often, so filters
// match and partitions fill. Batches use the freedom that Arrow allows: they may
// be slices of longer ones, and hold leftovers under a null. Compare them through
// [Lines], which sees only what a reader would.
package randrows
