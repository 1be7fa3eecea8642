package parallel

import (
	"context"
	"time"
)

// Outlast returns a context that ends a while after ctx does.
func Outlast(ctx context.Context, while time.Duration) (context.Context, func()) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(while):
			cancel()
		case <-lasting.Done():
		}
	})
	return lasting, func() {
		unwatch()
		cancel()
	}
}
