package peer

import "path/filepath"

// Lake tells an engine where a catalog and its warehouse are. The catalog's name is always "default".
type Lake struct {
	URI       string `json:"uri"` // as lakekit spells it
	Warehouse string `json:"warehouse"`
	// Properties are Iceberg's, for a store that needs some. Through a pointer, a Lake can still be a map's key.
	Properties *map[string]string `json:"properties,omitempty"`
}

// LocalLake returns the lake that lakectl uses for a warehouse in the absolute folder dir.
func LocalLake(dir string) Lake {
	return Lake{URI: "sqlite:///" + filepath.Join(dir, "catalog.db"), Warehouse: "file://" + dir}
}
