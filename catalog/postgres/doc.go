// Package postgres is the catalog in a PostgreSQL database, which Spark, Trino and
// PyIceberg can share.
//
// Importing the package makes [catalog.Open] serve "postgres://" and
// "postgresql://" URIs, and PyIceberg's "postgresql+psycopg2://". They take libpq's
// parameters, and the PG* environment variables and ~/.pgpass fill in the rest.
package postgres
