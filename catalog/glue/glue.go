package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/awsconfig"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

func init() { catalog.RegisterBackend("glue", open) }

// A store is the [catalog.Pointers] in one Glue catalog.
type store struct {
	client      *awsglue.Client
	id          *string // nil for the caller's own account
	files       storage.Files
	skipArchive bool
	anyName     bool
}

func open(ctx context.Context, uri string, c catalog.Config) (catalog.Catalog, error) {
	s := &store{files: c.Files}
	if err := s.configure(uri, c.Properties); err != nil {
		return nil, err
	}
	config, err := awsconfig.Load(ctx, c.Properties, "glue")
	if err != nil {
		return nil, err
	}
	if config.Region == "" {
		return nil, errors.New("the Glue catalog needs a region: set the property glue.region, or AWS_REGION")
	}
	s.client = awsglue.NewFromConfig(config, func(o *awsglue.Options) {
		if endpoint := c.Properties["glue.endpoint"]; endpoint != "" {
			o.BaseEndpoint = aws.String(endpoint)
		}
	})
	return glueCatalog{catalog.New(s, c), s}, nil
}

func (s *store) configure(uri string, properties map[string]string) (err error) {
	_, id, _ := strings.Cut(uri, "://")
	if !regexp.MustCompile(`^(\d{12}(:[-\w/]+)?)?/?$`).MatchString(id) { // not repeated: it may hold keys
		return errors.New("the Glue URI is not valid: write glue:// for your own account's catalog, or glue://ACCOUNT-ID")
	}
	if id = cmp.Or(strings.TrimSuffix(id, "/"), properties["glue.id"]); id != "" {
		s.id = &id
	}
	flag := func(key, otherwise string) bool {
		value, invalid := strconv.ParseBool(cmp.Or(properties[key], otherwise))
		if invalid != nil {
			err = fmt.Errorf("the property %s is true or false, not %q", key, properties[key])
		}
		return value
	}
	s.skipArchive, s.anyName = flag("glue.skip-archive", "true"), flag("glue.skip-name-validation", "false")
	switch {
	case flag("glue.lakeformation-enabled", "false"):
		return errors.New("glue.lakeformation-enabled is set, but credentials from Lake Formation are not supported")
	case properties["lock-impl"] != "":
		return errors.New("lock-impl is set, but writers that rely on a lock manager skip Glue's version check, " +
			"and could undo lakekit's commits: remove it from every writer")
	}
	return err
}

// glueCatalog refuses a new table's name before any rows are written.
type glueCatalog struct {
	catalog.Catalog
	store *store
}

func (c glueCatalog) Stage(ctx context.Context, name catalog.Ident, d metadata.Definition) (*catalog.Entry, error) {
	if err := cmp.Or(c.store.checkFree(ctx, name), c.store.checkNewName(name.Table)); err != nil {
		return nil, err
	}
	if invalid := c.store.checkNewNamespace(name.Namespace); invalid != nil {
		if _, err := c.store.database(ctx, name.Namespace); errors.Is(err, catalog.ErrNoNamespace) {
			return nil, invalid
		}
	}
	return c.Catalog.Stage(ctx, name, d)
}

func (s *store) Close() error { return nil }
