// Package parallel spreads a stream of work over every core and keeps its order.
//
// [Map] takes a sequence and gives a sequence, so stages chain, and a consumer that stops
// ends them all. [MapAhead] suits work that waits on storage rather than on a core.
// [Values] and [Indexes] turn a slice into their input.
//
// [Once] shares one result among workers, and [Outlast] gives work that must finish some
// time past its caller's cancellation.
package parallel
