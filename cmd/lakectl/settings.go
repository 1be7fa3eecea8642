package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/storage"
)

// settings say which catalog to use.
type settings struct {
	name, uri, warehouse string
	// properties are the catalog's entry in PyIceberg's configuration.
	properties map[string]string
}

// resolved fills in what the flags left out: from the environment, then from
// PyIceberg's configuration, then with the defaults.
func (flags settings) resolved() (settings, error) {
	config, err := pyicebergConfig()
	if err != nil {
		return settings{}, err
	}
	s := settings{
		name:       cmp.Or(flags.name, os.Getenv("LAKEKIT_CATALOG"), config["default-catalog"], "default"),
		properties: map[string]string{},
	}
	for path, value := range config {
		if key, ok := strings.CutPrefix(path, "catalog\x00"+strings.ToLower(s.name)+"\x00"); ok {
			s.properties[strings.ReplaceAll(key, "\x00", ".")] = value
		}
	}
	s.warehouse = cmp.Or(flags.warehouse, os.Getenv("LAKEKIT_WAREHOUSE"), s.properties["warehouse"])
	s.uri = cmp.Or(flags.uri, os.Getenv("LAKEKIT_URI"))
	if s.uri == "" {
		if s.uri, err = configuredURI(s); err != nil {
			return s, err
		}
	}
	// A server knows where its tables go, and could not reach a folder of this machine.
	if scheme, _, _ := strings.Cut(strings.ToLower(s.uri), "://"); !slices.Contains([]string{"http", "https", "thrift", "glue"}, scheme) {
		s.warehouse = cmp.Or(s.warehouse, "warehouse")
	}
	if s.uri != "" {
		return s, nil
	}
	folder, local := storage.LocalPath(s.warehouse)
	if !local {
		return s, usagef("the warehouse %s is not on this machine, so name its catalog with --uri", s.warehouse)
	}
	s.uri = sqlite.URI(filepath.Join(folder, "catalog.db"))
	return s, nil
}

// configuredURI returns the URI of PyIceberg's entry, or "" for the default catalog.
func configuredURI(s settings) (string, error) {
	uri := s.properties["uri"]
	switch kind := strings.ToLower(s.properties["type"]); kind {
	case "", "sql":
	case "glue":
		uri = "glue://"
	case "rest", "hive":
		if uri == "" {
			return "", fmt.Errorf("PyIceberg's catalog %q is of type %s, but has no uri", s.name, kind)
		}
	default:
		return "", fmt.Errorf("PyIceberg's catalog %q is of type %s, which is not supported; choose another with --catalog or --uri", s.name, kind)
	}
	return uri, nil
}

// config is PyIceberg's configuration, flattened. A key is the path to a value in
// lower case, joined by NUL because the names along it may hold dots.
type config map[string]string

// pyicebergConfig reads the first .pyiceberg.yaml that PyIceberg would find, and
// the PYICEBERG_ variables that override it.
func pyicebergConfig() (config, error) {
	c := config{}
	home, _ := os.UserHomeDir() // there may be none
	for _, folder := range []string{os.Getenv("PYICEBERG_HOME"), home, "."} {
		if folder != "" && len(c) == 0 {
			if err := c.readFile(filepath.Join(folder, ".pyiceberg.yaml")); err != nil {
				return nil, err
			}
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if path, ok := strings.CutPrefix(strings.ToLower(name), "pyiceberg_"); ok && value != "" {
			c[strings.NewReplacer("__", ".", "_", "-").Replace(strings.Replace(path, "__", "\x00", 2))] = value
		}
	}
	return c, nil
}

func (c config) readFile(path string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		// The parser's own words may quote a secret.
		if line, _, found := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), ":"); found && strings.HasPrefix(line, "line ") {
			path += ", near " + line
		}
		return fmt.Errorf("%s: it is not valid YAML", path)
	}
	for _, root := range document.Content {
		if err := c.add("", root); err != nil {
			return fmt.Errorf("%s, %w", path, err)
		}
	}
	return nil
}

func (c config) add(path string, node *yaml.Node) error {
	switch node.Kind {
	case yaml.ScalarNode:
		c[strings.TrimPrefix(path, "\x00")] = node.Value
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			if err := c.add(path+"\x00"+strings.ToLower(node.Content[i].Value), node.Content[i+1]); err != nil {
				return err
			}
		}
	case yaml.AliasNode:
		return fmt.Errorf("line %d: PyIceberg allows no aliases; write the value out", node.Line)
	default: // lakectl has no setting that is a list
	}
	return nil
}
