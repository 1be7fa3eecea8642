// Package aggregate turns a stream of Arrow batches into counts, sums, averages
// and extremes, for all the rows or by group.
//
// [Bind] reads a question and works out the columns that it needs and those of
// its answer. [Query.Run] then goes through the rows in chunks:
//
//  1. On every core, a chunk's keys are computed and numbered among themselves,
//     and its repeated values are dropped for count(distinct).
//  2. In the order of the chunks, their few distinct keys are looked up among all
//     the groups. The aggregates then run side by side, each a typed loop that
//     adds a column to a slice with an element for each group.
//
// No partial sums are merged: a group sees its rows in their order, so even a sum
// of floats is the same for any number of cores and any budget.
//
// # Memory
//
// A pass over the rows deals with a range of keys, at first all of them. If its
// groups outgrow the budget it is given up, the range is cut at their median, and
// the halves are tried in turn. That keeps the answer sorted without a temporary
// file. Once the ranges prove many, the rows are sorted by group instead, through such
// a file, and each pass takes the next few. If one group's distinct values are too
// many, they are counted in several passes, each for a share of their hashes.
//
// A [Tally] is for when one reading must do: it gives up exactness instead.
package aggregate
