package s3

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/lakekit/lakekit/internal/awsconfig"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

// renewedKeys gives the configured credentials until they near their end, and
// from then on those that renew fetches. Unlike a token in a [bucket.Vended], they are
// several properties that change together, and S3 can call them expired before their time.
type renewedKeys struct {
	configured aws.CredentialsProvider
	renew      storage.Renew // may be nil

	mu               sync.Mutex
	renewed          aws.Credentials
	renewedAt        time.Time
	renewAt, expires time.Time // zero if not known
}

func newRenewedKeys(configured aws.CredentialsProvider, properties map[string]string) *renewedKeys {
	k := &renewedKeys{configured: configured}
	k.readExpiry(properties)
	return k
}

func (k *renewedKeys) readExpiry(properties map[string]string) {
	k.renewAt, k.expires = time.Time{}, time.Time{}
	if ms, err := strconv.ParseInt(properties["s3.session-token-expires-at-ms"], 10, 64); err == nil {
		k.expires = time.UnixMilli(ms)
		k.schedule()
	}
}

func (k *renewedKeys) schedule() {
	k.renewAt = k.expires.Add(-min(bucket.RenewAhead, time.Until(k.expires)/2))
}

// Retrieve implements [aws.CredentialsProvider].
// Its errors wrap nothing, lest another service's refusal be read as S3's.
func (k *renewedKeys) Retrieve(ctx context.Context) (keys aws.Credentials, err error) {
	if k.renew != nil {
		if keys, err = k.current(ctx); err != nil {
			return keys, fmt.Errorf("renew the credentials: %s", err.Error())
		} else if keys.HasKeys() {
			return keys, nil
		}
	}
	if keys, err = k.configured.Retrieve(ctx); err != nil {
		return keys, fmt.Errorf("no credentials: set AWS_PROFILE, AWS_ACCESS_KEY_ID or s3.access-key-id (%s)", err.Error())
	}
	return keys, nil
}

func (k *renewedKeys) current(ctx context.Context) (aws.Credentials, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.renewAt.IsZero() || time.Now().Before(k.renewAt) {
		return k.renewed, nil
	}
	err := k.fetch(ctx)
	if err != nil && time.Now().Before(k.expires) {
		k.schedule() // the old ones will do until then
		return k.renewed, nil
	}
	return k.renewed, err
}

func (k *renewedKeys) fetch(ctx context.Context) error {
	properties, err := k.renew(ctx)
	var keys aws.Credentials
	if err == nil {
		keys, err = awsconfig.Keys(properties, "s3")
	}
	if err == nil && !keys.HasKeys() {
		err = errors.New("none were given")
	}
	if err != nil {
		return err
	}
	k.renewed, k.renewedAt = keys, time.Now()
	k.readExpiry(properties)
	return nil
}

// refused notes that S3 called the credentials of a request expired, and tells
// whether there may be better ones.
func (k *renewedKeys) refused(sent time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.renewedAt.Before(sent) {
		k.renewAt, k.expires = sent, sent
	}
	return k.renew != nil
}
