// Package wording spells counts, sizes and commands for people, and hides secrets.
//
// The library's messages, lakectl and the server share it, so that a figure reads the same
// in all three. Text that may repeat a URI or a setting goes through [Redact] before it is
// printed or logged, and a command that a person may paste through [ShellLine].
package wording
