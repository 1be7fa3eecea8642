package interop

import (
	"crypto/rand"
	"strings"
	"testing"

	_ "github.com/lakekit/lakekit/catalog/hive"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// It is not parallel, because a host answers one call at a time.
func TestSparkAndLakekitShareAHiveMetastore(t *testing.T) {
	uri, _ := testenv.Hive(t)
	lake := peer.Lake{URI: uri, Warehouse: "file://" + t.TempDir()}
	disconnectAfter(t, lake)
	namespace := "shared_" + strings.ToLower(rand.Text())
	appendAtOnce(t, lake, namespace+".contest", spark)

	ours := connect(t, lake)
	theirs := spark.create(t, tableRef{lake, namespace + ".theirs"}, numbers, nil)
	spark.append(t, theirs, 2)
	ours.append(t, theirs, 2)
	spark.append(t, theirs, 2)
	theirs.checkRows(t, ours)
	theirs.checkRows(t, spark)
}
