// Package confine keeps a server to its warehouse. Clients name locations, directly
// and in the manifests that they write, and the server would otherwise read, write
// and delete there with its own rights.
package confine
