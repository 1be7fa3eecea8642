package s3

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/bucket"
)

func init() { storage.Register("s3", open) }

type store struct {
	storage.Store
	settings *settings
	client   *s3.Client
	keys     *renewedKeys

	mu      sync.Mutex
	buckets map[string]*s3Bucket
}

func open(properties map[string]string) (storage.Store, error) {
	settings, err := readSettings(properties)
	if err != nil {
		return nil, err
	}
	s := &store{settings: settings, buckets: map[string]*s3Bucket{}}
	s.Store = bucket.NewStore(s.locate)
	if s.client, s.keys, err = newClient(settings, properties); err != nil {
		return nil, err
	}
	return s, nil
}

// RenewWith implements [storage.Renewer].
func (s *store) RenewWith(renew storage.Renew) { s.keys.renew = renew }

func (s *store) locate(ctx context.Context, location string) (bucket.Bucket, string, error) {
	_, rest, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(rest, "/")
	if name == "" {
		return nil, "", errors.New("it names no bucket: write s3://bucket/folder")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[name] == nil {
		b, err := newBucket(ctx, s, name)
		if err != nil {
			return nil, "", err
		}
		s.buckets[name] = b
	}
	return s.buckets[name], key, nil
}
