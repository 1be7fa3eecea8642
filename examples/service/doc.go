// Service takes orders from a shop's tills over HTTP, and appends each exactly once.
//
// A till numbers its batches, and sends each until it gets an answer:
//
//	curl -X PUT 127.0.0.1:8080/tills/7/batches/1 \
//		-d '[{"id": 1, "at": "2026-07-25T10:00:00Z", "city": "Oslo", "cents": 1999}]'
//
// The service keeps no state but the table, so it can be killed at any moment, and
// any number of replicas can run at once.
package main
