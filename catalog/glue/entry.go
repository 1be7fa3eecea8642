package glue

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/internal/hivetypes"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// The parameters by which every engine finds an Iceberg table in Glue.
const (
	tableType        = "table_type"
	metadataLocation = "metadata_location"
	previousLocation = "previous_metadata_location"
)

// Glue refuses a whole update if a text in it is longer, in bytes.
const maxDescription, maxComment = 2048, 255

func isIceberg(t *types.Table) bool { return strings.EqualFold(t.Parameters[tableType], "iceberg") }

// inputOf returns the update that changes nothing. Glue clears whatever an update leaves out.
func inputOf(t *types.Table) *types.TableInput {
	return &types.TableInput{
		Name: t.Name, Description: t.Description, Owner: t.Owner, Retention: t.Retention, TableType: t.TableType,
		LastAccessTime: t.LastAccessTime, LastAnalyzedTime: t.LastAnalyzedTime,
		PartitionKeys: t.PartitionKeys, StorageDescriptor: t.StorageDescriptor, Parameters: copyOf(t.Parameters),
		ViewOriginalText: t.ViewOriginalText, ViewExpandedText: t.ViewExpandedText,
	}
}

func copyOf(parameters map[string]string) map[string]string {
	return maps.Collect(maps.All(parameters))
}

// pointedAt returns the update that moves a table's entry to its next version.
func pointedAt(t *types.Table, next *catalog.Entry) *types.TableInput {
	input, meta := inputOf(t), next.Metadata
	input.TableType = aws.String("EXTERNAL_TABLE")
	if previous := t.Parameters[metadataLocation]; previous != "" {
		input.Parameters[previousLocation] = previous
	}
	input.Parameters[tableType], input.Parameters[metadataLocation] = "ICEBERG", next.Location
	input.Description = cmp.Or(fitted(meta.Properties["comment"], maxDescription), t.Description)

	stored := *cmp.Or(t.StorageDescriptor, &types.StorageDescriptor{})
	stored.Location, stored.Columns, stored.AdditionalLocations = &meta.Location, columnsOf(meta, stored.Columns), nil
	for _, key := range []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"} {
		if folder := meta.Properties[key]; folder != "" && !slices.Contains(stored.AdditionalLocations, folder) {
			stored.AdditionalLocations = append(stored.AdditionalLocations, folder)
		}
	}
	input.StorageDescriptor = &stored
	return input
}

// columnsOf lists the current columns and then, as Java does, those that only
// earlier schemas have. Comments and parameters that were added in Glue stay.
func columnsOf(meta *metadata.Table, before []types.Column) (columns []types.Column) {
	known, listed := map[string]types.Column{}, map[string]bool{}
	for _, c := range slices.Backward(before) {
		known[strings.ToLower(aws.ToString(c.Name))] = c
	}
	all, _ := meta.Schemas() // an earlier one that cannot be read is no reason to refuse a commit
	for i, s := range append([]*schema.Schema{meta.Schema()}, all...) {
		for _, f := range s.Fields() {
			key := strings.ToLower(f.Name) // as Glue stores it
			if listed[key] {
				continue
			}
			listed[key] = true
			parameters := copyOf(known[key].Parameters)
			parameters["iceberg.field.id"] = strconv.Itoa(f.ID)
			parameters["iceberg.field.optional"] = strconv.FormatBool(!f.Required)
			parameters["iceberg.field.current"] = strconv.FormatBool(i == 0)
			columns = append(columns, types.Column{
				Name: &f.Name, Type: aws.String(hivetypes.Name(f.Type)), Parameters: parameters,
				Comment: cmp.Or(fitted(f.Doc, maxComment), known[key].Comment),
			})
		}
	}
	return columns
}

// fitted returns the start of a text on one line, or nil for none.
func fitted(text string, most int) *string {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return nil
	}
	return aws.String(strings.ToValidUTF8(text[:min(len(text), most)], ""))
}
