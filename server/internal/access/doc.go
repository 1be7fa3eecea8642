// Package access decides who a request is from and what they may do, and logs what
// they change.
package access
