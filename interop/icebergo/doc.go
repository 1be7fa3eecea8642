// Package icebergo opens a lake with iceberg-go. It stands apart from package peer so that programs which measure
// lakekit do not link iceberg-go's table package.
package icebergo
