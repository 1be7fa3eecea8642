package peer

import "path/filepath"

// Lake tells an engine where a catalog and its warehouse are. The catalog's name is always "default".
type Lake struct {
	URI       string `json:"uri"` // as lakekit spells it
	Warehouse string `json:"warehouse"`
}

// LocalLake returns the lake that lakectl uses for a warehouse in the absolute folder dir.
func LocalLake(dir string) Lake {
	return Lake{URI: "sqlite:///" + filepath.Join(dir, "catalog.db"), Warehouse: "file://" + dir}
}
