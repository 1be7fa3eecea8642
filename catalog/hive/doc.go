// Package hive is the catalog in a Hive Metastore of version 2.3 or later, shared
// with the engines that use Iceberg's HiveCatalog.
//
// Importing the package makes [catalog.Open] serve "thrift://HOST:PORT" URIs, or
// several with commas between. A commit takes the metastore's exclusive lock on the
// table, unless the property "engine.hive.lock-enabled" of the table or the catalog
// is false. The property "ugi" names the user. Kerberos is not supported.
//
// The numbers in this package's requests are the field IDs of hive_metastore.thrift.
package hive
