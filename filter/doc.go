// Package filter parses SQL conditions, and judges them against rows and against
// statistics.
//
// [Parse] turns text into an [Expr], and [Bind] ties that to a schema's field
// IDs and types. The [Bound] that results answers two questions: which rows of a
// batch pass ([Bound.Rows]), and whether none, some or all rows of a manifest,
// file or page can pass ([Bound.Judge]). [Bound.Project] restates it for
// partition values.
//
// The rules are SQL's. A comparison with null is unknown, as is its negation,
// and only a true condition keeps a row. As in Spark, NaN equals NaN and is above
// every number, and -0 equals 0. A statistic that is missing proves nothing.
package filter
