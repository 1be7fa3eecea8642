// Package outcome holds what catalogs share in finding out how a commit ended: the
// time that they give it, and the token by which it is settled later.
package outcome
