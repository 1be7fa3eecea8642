// Package bucket makes a [storage.Store] of an object store's buckets.
//
// A back end supplies the single requests, as a [Bucket]; [Blob] does so for any
// of gocloud's. The Store adds what they all need: large reads in parallel
// ranges, resuming a body that breaks, and telling a lost reply from a failure.
package bucket
