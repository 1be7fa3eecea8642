// Command parquetgo reads a table's Parquet files into structs with parquet-go's GenericReader.
package main
