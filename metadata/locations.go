package metadata

import "slices"

// Locations returns every file and folder that some updates name, so that a server can
// keep them inside its warehouse.
func Locations(updates ...Update) []string { return locationsOf(updates) }

// ViewLocations is [Locations] for a view.
func ViewLocations(updates ...ViewUpdate) []string { return locationsOf(updates) }

func locationsOf[U any](updates []U) (all []string) {
	for _, u := range updates {
		if u, ok := any(u).(interface{ locations() []string }); ok {
			all = append(all, u.locations()...)
		}
	}
	return all
}

func (u setLocation) locations() []string   { return []string{string(u)} }
func (u setStatistics) locations() []string { return []string{u.file.Path} }
func (u SetProperties) locations() []string { return folders("", u.Updates) }
func (u AddSnapshot) locations() []string   { return u.Snapshot.locations() }

func (s *Snapshot) locations() []string {
	if s.ManifestList == "" {
		return s.Manifests
	}
	return append(slices.Clip(s.Manifests), s.ManifestList)
}

// folders returns a location, unless it is empty, and those that properties send files to.
func folders(location string, properties map[string]string) (all []string) {
	if location != "" {
		all = append(all, location)
	}
	for _, key := range []string{"write.data.path", "write.metadata.path", "write.folder-storage.path", "write.object-storage.path"} {
		if folder := properties[key]; folder != "" {
			all = append(all, folder)
		}
	}
	return all
}

// Locations returns the folders that the definition names.
func (d Definition) Locations() []string { return folders(d.Location, d.Properties) }

// Locations returns the folders that the definition names.
func (d ViewDefinition) Locations() []string { return folders(d.Location, d.Properties) }

// Locations returns the folders that the view names.
func (v *View) Locations() []string { return folders(v.Location, v.Properties) }

// Locations returns every file and folder that the metadata names.
func (t *Table) Locations() ([]string, error) {
	all := folders(t.Location, t.Properties)
	for s, err := range t.Snapshots() {
		if err != nil {
			return nil, err
		}
		all = append(all, s.locations()...)
	}
	statistics, err := t.StatisticsFiles()
	if err != nil {
		return nil, err
	}
	for _, f := range statistics {
		all = append(all, f.Path)
	}
	log, err := t.MetadataLog()
	for _, entry := range log {
		all = append(all, entry.File)
	}
	return all, err
}
