package catalog

import "context"

// A Survey is everything that a catalog's database lays claim to. Whoever deletes
// files by listing a folder looks here for others to whom they may belong.
type Survey struct {
	// Warehouse is the folder for new tables, if there is one.
	Warehouse string
	// Files are those of the database itself, if it is embedded.
	Files []string
	// Pointers covers tables and views, under every catalog name.
	Pointers []Pointer
}

// A Pointer is one name in a catalog's database.
type Pointer struct {
	// OtherCatalog names the catalog that it is in, unless that is the one surveyed.
	OtherCatalog string
	Name         Ident
	Location     string // of the metadata file
	View         bool
}

func (c *pointerCatalog) Survey(ctx context.Context) (Survey, error) {
	s, err := c.pointers.Survey(ctx)
	s.Warehouse = c.config.Warehouse
	return s, err
}
