package glue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakekit/lakekit/catalog"
)

// maxVersionRaces bounds the tries of a swap that keeps losing to changes which leave the pointer alone.
const maxVersionRaces = 8

// entry returns what Glue has under a name, whatever its kind.
func (s *store) entry(ctx context.Context, name catalog.Ident) (*types.Table, error) {
	if err := checkAddressable(name.Namespace, name.Table); err != nil {
		return nil, err
	}
	reply, err := s.client.GetTable(ctx, &awsglue.GetTableInput{CatalogId: s.id, DatabaseName: &name.Namespace, Name: &name.Table})
	switch {
	case codeOf(err) == notFound:
		return nil, fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	case err != nil:
		return nil, fmt.Errorf("table %s: %w", name, scrubbed(err))
	case reply.Table == nil:
		return nil, fmt.Errorf("table %s: the reply from Glue is empty", name)
	}
	return reply.Table, nil
}

func checkIceberg(name catalog.Ident, t *types.Table) error {
	if to := t.Parameters[renamingTo]; to != "" {
		return fmt.Errorf("%w: %s is being renamed to %s; if that was interrupted, run it again", catalog.ErrNoTable, name, to)
	}
	if !isIceberg(t) {
		return fmt.Errorf("%w: %s is in Glue, but is not an Iceberg table", catalog.ErrNoTable, name)
	}
	return nil
}

func (s *store) table(ctx context.Context, name catalog.Ident) (*types.Table, error) {
	t, err := s.entry(ctx, name)
	if err != nil {
		return nil, err
	}
	return t, checkIceberg(name, t)
}

func (s *store) Get(ctx context.Context, name catalog.Ident) (string, error) {
	t, err := s.table(ctx, name)
	if err != nil {
		return "", err
	}
	return t.Parameters[metadataLocation], nil
}

func (s *store) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	next, err := catalog.ReadEntry(ctx, s.files, to) // which a commit has cached
	if err != nil {
		return false, notApplied(err)
	}
	if from == "" {
		if err := s.checkNewName(name.Table); err != nil {
			return false, notApplied(err)
		}
		err := s.create(ctx, name, pointedAt(&types.Table{Name: &name.Table}, next))
		if errors.Is(err, catalog.ErrTableExists) {
			return false, nil
		}
		return err == nil, err
	}
	for race := 1; ; race++ {
		t, err := s.table(ctx, name)
		switch {
		case errors.Is(err, catalog.ErrNoTable):
			return false, nil
		case err != nil:
			return false, notApplied(err)
		case t.Parameters[metadataLocation] != from:
			return false, nil
		}
		// The version also moves when a description is edited, so only another look tells who won.
		err = s.update(ctx, name, t.VersionId, pointedAt(t, next))
		if code := codeOf(err); code != staleVersion && code != notFound || race == maxVersionRaces {
			return err == nil, err
		}
		time.Sleep(rand.N(time.Duration(race) * 10 * time.Millisecond))
	}
}

func (s *store) create(ctx context.Context, name catalog.Ident, input *types.TableInput) error {
	_, err := s.client.CreateTable(ctx,
		&awsglue.CreateTableInput{CatalogId: s.id, DatabaseName: &name.Namespace, TableInput: input}, onlyIfThrottled)
	if codeOf(err) == alreadyExists {
		return fmt.Errorf("%w: %s", catalog.ErrTableExists, name)
	}
	return outcome(err)
}

// update replaces a table's entry, if that is still at a version.
func (s *store) update(ctx context.Context, name catalog.Ident, version *string, input *types.TableInput) error {
	if aws.ToString(version) == "" {
		return notApplied(fmt.Errorf("table %s has no version in Glue, so a change could undo another writer's", name))
	}
	_, err := s.client.UpdateTable(ctx, &awsglue.UpdateTableInput{
		CatalogId: s.id, DatabaseName: &name.Namespace, TableInput: input, VersionId: version, SkipArchive: &s.skipArchive,
	}, onlyIfThrottled)
	return outcome(err)
}

func (s *store) Drop(ctx context.Context, name catalog.Ident) error {
	if _, err := s.table(ctx, name); err != nil { // which spares views and Hive tables
		return err
	}
	return s.delete(ctx, name)
}

func (s *store) delete(ctx context.Context, name catalog.Ident) error {
	_, err := s.client.DeleteTable(ctx,
		&awsglue.DeleteTableInput{CatalogId: s.id, DatabaseName: &name.Namespace, Name: &name.Table}, onlyIfThrottled)
	if codeOf(err) == notFound {
		return fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	}
	return outcome(err)
}
