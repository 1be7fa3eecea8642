package restapi

import (
	"context"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/storage"
)

// locationProperty holds a namespace's folder.
const locationProperty = "location"

// A claim is the locations that a client gives to one table or view.
type claim struct {
	name      catalog.Ident
	locations []string
	held      []string // the folders that it has already
	uuid      string   // if the client chose it
}

// admit keeps every client to the warehouse, and one that may write only some
// namespaces to their folders. The server deletes in a table's folders and shows what
// is there, so whoever could point a table at others' files would have rights to them.
func (a *api) admit(ctx context.Context, c claim) error {
	for _, location := range c.locations {
		if err := a.warehouse.Check(location); err != nil {
			return err
		}
	}
	p := access.From(ctx)
	if p.CanWrite(access.Everything) {
		return nil
	}
	held := placesOf(c.held)
	var wanted []string
	for _, location := range c.locations {
		place, err := onePlace(location)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(held, func(folder string) bool { return strings.HasPrefix(place, folder) }) {
			wanted = append(wanted, place)
		}
	}
	if len(wanted) == 0 && c.uuid == "" {
		return nil
	}
	homes, err := a.homes(ctx, c.name.Namespace)
	if err != nil {
		return err
	}
	places := placesOf(homes)
	for _, place := range wanted {
		// Not a home itself, which would take in the tables that are made there later.
		if !slices.ContainsFunc(places, func(home string) bool { return place != home && strings.HasPrefix(place, home) }) {
			return forbidden("%s may put %s only in a folder below %s", p.Name, c.name, strings.Join(homes, " or "))
		}
	}
	return a.checkVacant(ctx, c, wanted)
}

// checkVacant is needed because a namespace's folder may hold others' tables, such as
// those that were renamed away.
func (a *api) checkVacant(ctx context.Context, c claim, places []string) error {
	p := access.From(ctx)
	all, err := a.census(ctx)
	if err != nil {
		return err
	}
	places = outermost(places)
	for _, r := range all {
		if r.grants(p, toWrite) || r.OtherCatalog == "" && r.Name == c.name {
			continue
		}
		if c.uuid != "" && strings.EqualFold(c.uuid, r.uuid) {
			return forbidden("The UUID of %s is that of a table which %s may not write to", c.name, p.Name)
		}
		for _, folder := range placesOf(r.folders) {
			folder = strings.ToLower(folder)
			if slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(place, folder) || strings.HasPrefix(folder, place) }) {
				return forbidden("A location of %s overlaps the folder of a table which %s may not write to", c.name, p.Name)
			}
		}
	}
	return nil
}

// outermost leaves out the places that lie in others, as a registered table's thousands
// of files do. It folds case, as some file systems do.
func outermost(places []string) (kept []string) {
	for i, place := range places {
		places[i] = strings.ToLower(place)
	}
	slices.Sort(places)
	for _, place := range places {
		if len(kept) == 0 || !strings.HasPrefix(place, kept[len(kept)-1]) {
			kept = append(kept, place)
		}
	}
	return kept
}

// homes returns the folders of a namespace, and of those above it that the caller may write to.
func (a *api) homes(ctx context.Context, namespace string) (homes []string, err error) {
	for p := access.From(ctx); ; {
		homes = append(homes, a.defaultFolder(namespace))
		properties, err := a.catalog.NamespaceProperties(ctx, namespace)
		if err != nil && !catalog.IsMissing(err) {
			return nil, err
		}
		if folder := a.chosenFolder(properties); folder != "" {
			homes = append(homes, folder)
		}
		dot := strings.LastIndexByte(namespace, '.')
		if dot < 0 || !p.CanWrite(namespace[:dot]) {
			return slices.Compact(homes), nil
		}
		namespace = namespace[:dot]
	}
}

func (a *api) defaultFolder(namespace string) string {
	return catalog.NamespaceFolder(a.catalog.Config().Warehouse, namespace)
}

// chosenFolder ignores a folder outside the warehouse, which another engine may have set.
func (a *api) chosenFolder(namespaceProperties map[string]string) string {
	if folder := namespaceProperties[locationProperty]; folder != "" && a.warehouse.Check(folder) == nil {
		return folder
	}
	return ""
}

// admitHome judges a namespace's new properties. Its folder widens what [api.admit]
// allows, so only a caller who may write everywhere can move it elsewhere.
func (a *api) admitHome(ctx context.Context, namespace string, properties map[string]string) error {
	folder, set := properties[locationProperty]
	if !set {
		return nil
	}
	p := access.From(ctx)
	if err := a.warehouse.Check(folder); err != nil || p.CanWrite(access.Everything) {
		return err
	}
	place, err := onePlace(folder)
	if err != nil {
		return err
	}
	homes, err := a.homes(ctx, namespace)
	if err == nil && !slices.ContainsFunc(placesOf(homes), func(home string) bool { return strings.HasPrefix(place, home) }) {
		return forbidden("%s may put namespace %s only in %s", p.Name, namespace, strings.Join(homes, " or "))
	}
	return err
}

// placeOf ends in a slash, so that it is a prefix only of what it holds.
func placeOf(location string) string { return strings.TrimSuffix(storage.Place(location), "/") + "/" }

// onePlace refuses "..", which after a link leads engines to different places.
func onePlace(location string) (string, error) {
	if slices.Contains(strings.FieldsFunc(location, func(r rune) bool { return r == '/' || r == '\\' }), "..") {
		return "", forbidden(`Location %.300q must be spelled without ".."`, location)
	}
	return placeOf(location), nil
}

func placesOf(locations []string) []string {
	places := make([]string, len(locations))
	for i, location := range locations {
		places[i] = placeOf(location)
	}
	return places
}
