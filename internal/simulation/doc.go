// Package simulation tests tables under the faults of package faults, against a
// plain model. It holds only tests.
//
// Clients run operations through package table, and note when each began, when it
// ended and what it answered. Whenever the table's pointer moves, the new version is
// read from the durable files alone, as after a power loss at that instant. At the
// end the two records must agree:
//
//   - Each version is the one before with some whole operations applied to the model,
//     which were under way at the time, and none of which was refused.
//   - Each acknowledged operation is in exactly one version, or else it changes
//     nothing and gave the model's answer for a version current while it ran.
//   - Resolve tells the truth about each unknown outcome, and sticks to it.
//   - No operation failed but by an injected fault, or its own cancellation.
//   - Every snapshot that is kept still reads as it did when it was made, after each
//     step of maintenance too, and the table verifies.
//
// One test moves each fault through every call of small workloads. Another runs many
// clients at random, from a seed.
//
// To add an operation, write an op_*_test.go with a type that runs it on a table and
// applies it to the model, and list it in the mix and among the workloads. If it
// changes something that the model lacks, add that to model, distance and observe.
package simulation
