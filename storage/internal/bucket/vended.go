package bucket

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/lakekit/lakekit/storage"
)

const (
	// RenewAhead is how long before they expire credentials may be renewed.
	RenewAhead = 5 * time.Minute
	// renewPause spares a catalog that is down, or whose tokens are always about to expire.
	renewPause = 10 * time.Second
)

// Vended holds properties with tokens that may expire. It is a [storage.Renewer].
type Vended struct {
	mu         sync.Mutex
	properties map[string]string
	renew      storage.Renew
	asked      time.Time
}

// NewVended starts from the properties that a back end was given.
func NewVended(properties map[string]string) *Vended {
	return &Vended{properties: maps.Clone(properties)}
}

// RenewWith implements [storage.Renewer].
func (v *Vended) RenewWith(renew storage.Renew) { v.renew = renew }

// Token returns the property key, renewed if the time in the property expiryKey is near.
func (v *Vended) Token(ctx context.Context, key, expiryKey string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	ms, err := strconv.ParseInt(v.properties[expiryKey], 10, 64)
	if err != nil { // the store will say when it has expired
		return v.properties[key], nil
	}
	left := time.Until(time.UnixMilli(ms))
	if v.renew == nil || left > RenewAhead || left > 0 && time.Since(v.asked) < renewPause {
		return v.properties[key], nil
	}
	v.asked = time.Now()
	fresh, err := v.renew(ctx)
	if err == nil && fresh[key] == "" {
		err = errors.New("the catalog gave none")
	}
	if err == nil {
		v.properties[key], v.properties[expiryKey] = fresh[key], fresh[expiryKey]
	} else if left <= 0 {
		return "", fmt.Errorf("renew %s: %w", key, err)
	}
	return v.properties[key], nil
}
