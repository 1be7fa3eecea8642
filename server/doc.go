// Package server opens a SQLite or PostgreSQL catalog to other engines, through
// Iceberg's REST catalog API, and to people, through a read-only web console.
//
//	srv, err := server.New(cat)
//	err = srv.ListenAndServe(ctx, "127.0.0.1:8181")
//
// Any address but loopback needs [Tokens], and [TLS] or [BehindProxy]. Whatever
// clients send, the server keeps to the catalog's warehouse.
//
// A [Server] is an [http.Handler]. It keeps no state that matters: every change goes
// through the catalog's own commit path, so several servers, and programs that use
// the catalog directly, can work on the same tables at once.
package server
