// Package schedule maintains a catalog's tables again and again, and remembers how it went.
package schedule
