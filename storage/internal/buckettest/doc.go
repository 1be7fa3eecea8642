// Package buckettest has the tests that object stores share.
//
// [Faults] runs a store through a proxy that fails its requests, which the tests of package
// storagetest cannot do.
package buckettest
