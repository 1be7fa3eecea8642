package bucket

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// ByName returns the Locate of a store whose locations are scheme://BUCKET/KEY. It opens
// each bucket once.
func ByName[B Bucket](scheme string, open func(ctx context.Context, name string) (B, error)) Locate {
	var mu sync.Mutex
	opened := map[string]Bucket{}
	return func(ctx context.Context, location string) (Bucket, string, error) {
		_, rest, _ := strings.Cut(location, "://")
		name, key, _ := strings.Cut(rest, "/")
		if name == "" {
			return nil, "", fmt.Errorf("it names no bucket; write %s://BUCKET/PATH", scheme)
		}
		mu.Lock()
		defer mu.Unlock()
		if opened[name] == nil {
			b, err := open(ctx, name)
			if err != nil {
				return nil, "", err
			}
			opened[name] = b
		}
		return opened[name], key, nil
	}
}
