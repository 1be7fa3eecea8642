package s3

import (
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
}

func open(properties map[string]string) (storage.Store, error) {
	settings, err := readSettings(properties)
	if err != nil {
		return nil, err
	}
	s := &store{settings: settings}
	s.Store = bucket.NewStore(bucket.ByName("s3", s.newBucket))
	if s.client, s.keys, err = newClient(settings, properties); err != nil {
		return nil, err
	}
	return s, nil
}

// RenewWith implements [storage.Renewer].
func (s *store) RenewWith(renew storage.Renew) { s.keys.renew = renew }
