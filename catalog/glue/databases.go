package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
)

// listedAtOnce is how many databases are listed in parallel.
const listedAtOnce = 8

func namespaceError(namespace string, err error) error {
	if codeOf(err) == notFound {
		return fmt.Errorf("%w: %q", catalog.ErrNoNamespace, namespace)
	}
	return fmt.Errorf("namespace %q: %w", namespace, scrubbed(err))
}

func (s *store) database(ctx context.Context, namespace string) (*types.Database, error) {
	if err := checkAddressable(namespace); err != nil {
		return nil, err
	}
	reply, err := s.client.GetDatabase(ctx, &awsglue.GetDatabaseInput{CatalogId: s.id, Name: &namespace})
	if err != nil {
		return nil, namespaceError(namespace, err)
	}
	return cmp.Or(reply.Database, &types.Database{}), nil
}

func (s *store) NamespaceLocation(ctx context.Context, namespace string) (string, error) {
	database, err := s.database(ctx, namespace)
	if err != nil {
		return "", err
	}
	return strings.TrimRight(aws.ToString(database.LocationUri), "/"), nil
}

func (s *store) Namespaces(ctx context.Context) (names []string, err error) {
	for pages := awsglue.NewGetDatabasesPaginator(s.client, &awsglue.GetDatabasesInput{CatalogId: s.id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, scrubbed(err)
		}
		for _, database := range page.DatabaseList {
			names = append(names, aws.ToString(database.Name))
		}
	}
	slices.Sort(names)
	return names, nil
}

// CreateNamespace looks first, so that making a table takes no right to make databases.
func (s *store) CreateNamespace(ctx context.Context, namespace string) error {
	_, err := s.database(ctx, namespace)
	if errors.Is(err, catalog.ErrNoNamespace) {
		if err := s.checkNewNamespace(namespace); err != nil {
			return err
		}
		_, err = s.client.CreateDatabase(ctx,
			&awsglue.CreateDatabaseInput{CatalogId: s.id, DatabaseInput: &types.DatabaseInput{Name: &namespace}}, onlyIfThrottled)
		if codeOf(err) != alreadyExists {
			return outcome(err)
		}
	} else if err != nil {
		return err
	}
	return fmt.Errorf("%w: %q", catalog.ErrNamespaceExists, namespace)
}

// DropNamespace looks first, because Glue deletes a database with all that it holds.
func (s *store) DropNamespace(ctx context.Context, namespace string) error {
	held, err := s.entries(ctx, namespace)
	if err != nil {
		return err
	}
	if len(held) > 0 {
		return fmt.Errorf("%w: %q holds %q; drop that first", catalog.ErrNamespaceNotEmpty, namespace, held[0].Name.Table)
	}
	_, err = s.client.DeleteDatabase(ctx, &awsglue.DeleteDatabaseInput{CatalogId: s.id, Name: &namespace}, onlyIfThrottled)
	if codeOf(err) == notFound {
		return namespaceError(namespace, err)
	}
	return outcome(err)
}

// A listed entry has no location unless it is an Iceberg table or view.
type listed struct {
	catalog.Pointer
	isTable bool
}

// entries lists all that a database holds, in order.
func (s *store) entries(ctx context.Context, namespace string) (found []listed, err error) {
	if err := checkAddressable(namespace); err != nil {
		return nil, err
	}
	request := &awsglue.GetTablesInput{CatalogId: s.id, DatabaseName: &namespace}
	for pages := awsglue.NewGetTablesPaginator(s.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, namespaceError(namespace, err)
		}
		for _, t := range page.TableList {
			found = append(found, listed{catalog.Pointer{
				Name:     catalog.Ident{Namespace: namespace, Table: aws.ToString(t.Name)},
				Location: cmp.Or(t.Parameters[metadataLocation], t.Parameters[renamingLocation]),
				View:     aws.ToString(t.TableType) == "VIRTUAL_VIEW",
			}, isIceberg(&t)})
		}
	}
	slices.SortFunc(found, func(a, b listed) int { return cmp.Compare(a.Name.Table, b.Name.Table) })
	return found, nil
}

func (s *store) allEntries(ctx context.Context) ([]listed, error) {
	namespaces, err := s.Namespaces(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]listed, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listedAtOnce)
	for i, namespace := range namespaces {
		group.Go(func() (err error) {
			if found[i], err = s.entries(ctx, namespace); errors.Is(err, catalog.ErrNoNamespace) {
				return nil // it was dropped meanwhile
			}
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(found...), err
}

func (s *store) Tables(ctx context.Context, namespace string) (names []catalog.Ident, err error) {
	var found []listed
	if namespace == "" {
		found, err = s.allEntries(ctx)
	} else {
		found, err = s.entries(ctx, namespace)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range found {
		if entry.isTable {
			names = append(names, entry.Name)
		}
	}
	return names, nil
}

func (s *store) Survey(ctx context.Context) (survey catalog.Survey, err error) {
	found, err := s.allEntries(ctx)
	for _, entry := range found {
		if entry.Location != "" {
			survey.Pointers = append(survey.Pointers, entry.Pointer)
		}
	}
	return survey, err
}
