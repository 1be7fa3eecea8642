// Command bench measures lakekit against its peers on the same data, checks that every engine's result is right,
// and prints a Markdown table of times, ratios, targets and peak memory. Run it in its own folder:
//
//	go run .                                       # everything, on a quiet machine
//	go run . -rows 'scan|filter' -scale 0.1        # some rows, on a tenth of the data
//	go run . -rows plan-cold -engines lakekit -cpuprofile /tmp/prof && go tool pprof /tmp/prof/*.prof
//
// Each engine is a program under engines/ that answers the operations of package job, in a new process for each
// row. A family of workloads is a file here that returns its rows. lakekit runs on its defaults and syncs what it
// writes; the peers do not sync. The rows on PostgreSQL make their databases on the server in LAKEKIT_TEST_POSTGRES,
// which `.ci/postgres start` prints, and are skipped without one. The rows on S3 likewise need
// LAKEKIT_TEST_S3, from `.ci/servers start s3`. Spark and Java's REST server need a JDK and Maven.
package main
