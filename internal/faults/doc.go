// Package faults runs catalogs on storage and pointers that misbehave on demand,
// for tests.
//
// A [World] is what lasts: the files that were made durable, and each table's
// pointer. A [Process] is one program's way into it. Every call of a process takes
// a few milliseconds, and then meets the [Fault] that the world decides on.
//
// A file joins the world only when its Commit takes effect, so a process that loses
// power leaves nothing that it had not made durable. A swap that it had sent may
// still arrive.
//
// Use it under [testing/synctest], which skips the waits. Calls then take effect
// one at a time, in an order that the world's seed fixes.
package faults
