// Package glue is the catalog in the AWS Glue Data Catalog, which Spark, Athena,
// Trino and PyIceberg can share.
//
// Importing the package makes [catalog.Open] serve "glue://", which is the catalog
// of the caller's own account, and "glue://ID" for another. Region and credentials
// come from Iceberg's glue.* and client.* properties, or else from the standard AWS
// environment. A namespace is a Glue database.
package glue
