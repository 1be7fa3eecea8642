// Package tabletest makes tables for tests, and reads and writes their rows as text:
// cells joined by "|", with NULL for null.
//
//	tb := tabletest.NewLake(t).Create("a.t", "id long, city string")
//	tb.Add("1|Oslo", "2|NULL")
//	tb.Expect(table.Where("city is null"), "2|NULL")
//
// When the test ends, each of the lake's tables is verified.
package tabletest
