package metadata

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Table properties, with Iceberg's defaults.
var (
	TargetFileSize          = IntProperty{Key: "write.target-file-size-bytes", Default: 512 << 20, Min: 1}
	PreviousVersionsMax     = IntProperty{Key: "write.metadata.previous-versions-max", Default: 100}
	ManifestTargetSize      = IntProperty{Key: "commit.manifest.target-size-bytes", Default: 8 << 20, Min: 1}
	ManifestMinCountToMerge = IntProperty{Key: "commit.manifest.min-count-to-merge", Default: 100}
	ManifestMergeEnabled    = BoolProperty{Key: "commit.manifest-merge.enabled", Default: true}
	DeleteAfterCommit       = BoolProperty{Key: "write.metadata.delete-after-commit.enabled"}
	GCEnabled               = BoolProperty{Key: "gc.enabled", Default: true}
	CommitMaxWaitMs         = IntProperty{Key: "commit.retry.max-wait-ms", Default: 60_000}
	CommitTotalTimeoutMs    = IntProperty{Key: "commit.retry.total-timeout-ms", Default: 1_800_000}

	// Where these are not set, lakekit has a policy of its own, and they are -1.
	CommitRetries   = IntProperty{Key: "commit.retry.num-retries", Default: -1}
	CommitMinWaitMs = IntProperty{Key: "commit.retry.min-wait-ms", Default: -1}

	// What expiry keeps, where a ref does not say. A ref's age has no limit by default.
	MaxSnapshotAgeMs   = IntProperty{Key: "history.expire.max-snapshot-age-ms", Default: 5 * 24 * 3_600_000}
	MinSnapshotsToKeep = IntProperty{Key: "history.expire.min-snapshots-to-keep", Default: 1}
	MaxRefAgeMs        = IntProperty{Key: "history.expire.max-ref-age-ms", Default: math.MaxInt64}

	// Whether data files are spread over hashed folders, and keep their partition's too.
	objectStorage    = BoolProperty{Key: "write.object-storage.enabled"}
	partitionedPaths = BoolProperty{Key: "write.object-storage.partitioned-paths", Default: true}

	// Timezone is lakekit's own: the zone of times that are given without one.
	Timezone = ZoneProperty{Key: "lakekit.timezone"}

	// formatVersion is how other engines' users choose the version of a new table.
	formatVersion = IntProperty{Key: "format-version", Default: defaultVersion, Min: 1}
)

// checkProperties keeps values out of a table that would fail its later writes, or give away a secret.
func checkProperties(properties map[string]string) error {
	for key := range properties {
		if isReserved(key) {
			return fmt.Errorf("table property %s is reserved and cannot be set", key)
		}
	}
	if err := checkShareable("table", properties); err != nil {
		return err
	}
	_, err := Timezone.Get(properties)
	for _, p := range allRowProperties {
		_, _, bad := p.Get(properties)
		err = errors.Join(err, bad)
	}
	for _, p := range []BoolProperty{ManifestMergeEnabled, DeleteAfterCommit, GCEnabled, objectStorage, partitionedPaths} {
		_, bad := p.Get(properties)
		err = errors.Join(err, bad)
	}
	for _, p := range []IntProperty{
		TargetFileSize, PreviousVersionsMax, ManifestTargetSize, ManifestMinCountToMerge,
		CommitRetries, CommitMinWaitMs, CommitMaxWaitMs, CommitTotalTimeoutMs,
		MaxSnapshotAgeMs, MinSnapshotsToKeep, MaxRefAgeMs,
	} {
		_, bad := p.Get(properties)
		err = errors.Join(err, bad)
	}
	return err
}

// checkShareable refuses properties of a table or view that not all its readers may see, or can.
func checkShareable(kind string, properties map[string]string) error {
	for key, value := range properties {
		if isStorageSecret(key) || key == "s3.sse.key" && strings.EqualFold(properties["s3.sse.type"], "custom") {
			return fmt.Errorf("%s property %s is a secret, which all who read the %[1]s would see; make it a property of the catalog", kind, key)
		}
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("%s property %q has no name, or is not UTF-8", kind, key)
		}
	}
	return nil
}

// isReserved knows the keys that engines show among the properties, but take from the metadata.
func isReserved(key string) bool {
	return slices.Contains([]string{
		formatVersion.Key, "uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary",
		"current-snapshot-timestamp-ms", "current-schema", "default-partition-spec", "default-sort-order",
	}, key)
}

// isStorageSecret knows Iceberg's and Hadoop's names for the keys to an object store.
func isStorageSecret(key string) bool {
	secrets := []string{
		"s3.secret-access-key", "s3.session-token", "client.secret-access-key", "client.session-token",
		"glue.secret-access-key", "glue.session-token", "rest.secret-access-key", "rest.session-token",
		"gcs.oauth2.token", "gcs.encryption-key", "gcs.decryption-key", "gcs.jsonkey",
		"adls.account-key", "adls.auth.shared-key.account.key", "adls.sas-token", "adls.token", "adls.client-secret",
		"adls.credential", "adls.connection-string", "fs.s3a.secret.key", "fs.s3a.session.token", "fs.azure.account.key",
	}
	// Some end in the name of an account.
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.HasPrefix(key+".", secret+".") })
}

// An IntProperty is a table property that holds a whole number.
type IntProperty struct {
	Key          string
	Default, Min int64
}

// Get returns the property's value, or its default if it is not set.
func (p IntProperty) Get(properties map[string]string) (int64, error) {
	text, ok := properties[p.Key]
	if !ok {
		return p.Default, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < p.Min {
		return 0, fmt.Errorf("table property %s is %q, but must be a whole number, at least %d", p.Key, text, p.Min)
	}
	return n, nil
}

// A BoolProperty is a table property that holds true or false.
type BoolProperty struct {
	Key     string
	Default bool
}

// Get returns the property's value, or its default if it is not set.
func (p BoolProperty) Get(properties map[string]string) (bool, error) {
	text, ok := properties[p.Key]
	switch {
	case !ok:
		return p.Default, nil
	case strings.EqualFold(text, "true"):
		return true, nil
	case strings.EqualFold(text, "false"):
		return false, nil
	}
	return false, fmt.Errorf("table property %s is %q, but must be true or false", p.Key, text)
}

// A ZoneProperty is a table property that holds the IANA name of a time zone.
type ZoneProperty struct {
	Key string
}

var zones sync.Map // name to *time.Location, since loading one reads a file

// Get returns the property's zone, or UTC if it is not set.
func (p ZoneProperty) Get(properties map[string]string) (*time.Location, error) {
	name, ok := properties[p.Key]
	if !ok {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	// "Local" would give each machine its own idea of the table's times.
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("table property %s is %q, but must name a time zone, such as Europe/Paris", p.Key, name)
	}
	zones.Store(name, zone)
	return zone, nil
}
