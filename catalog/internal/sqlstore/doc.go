// Package sqlstore keeps a catalog's pointers in the two SQL tables that Java's
// JdbcCatalog and PyIceberg's SqlCatalog use. SQLite and PostgreSQL run the same
// statements, and differ only in a [Database].
//
// A change to one row is one statement, and any other is one short transaction.
// There are no prepared statements and no session state, so it works behind a
// transaction pooler.
package sqlstore
