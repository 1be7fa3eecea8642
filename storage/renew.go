package storage

import "context"

// Renew fetches the properties that hold fresh credentials, in place of those
// that are about to expire.
type Renew func(ctx context.Context) (properties map[string]string, err error)

// A Renewer is a back end's Store whose credentials can be replaced while files
// are open. It is told how before its first use.
type Renewer interface {
	RenewWith(Renew)
}

// NewRenewing is [New] for properties with credentials that expire, such as a
// REST catalog vends.
func NewRenewing(properties map[string]string, renew Renew) Store {
	r := newRouter(properties)
	r.renew = renew
	return r
}
