// Package marks names what package table leaves in a table for package maintenance to
// find: keys of a snapshot's summary, and a file in the metadata folder.
//
// Stored tables hold these names, so they cannot change.
package marks
