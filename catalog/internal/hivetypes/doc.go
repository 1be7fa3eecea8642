// Package hivetypes spells Iceberg's types as Hive does, for the catalogs that keep
// a copy of each table's columns. The copy is for people and tools that browse the
// catalog: engines read the schema from the metadata file.
package hivetypes
