package peer

import (
	"context"
	_ "embed" // the files that define the kit
	"os"
	"os/exec"
)

var (
	//go:embed kit/pom.xml
	kitPOM []byte
	//go:embed kit/CatalogKit.java
	catalogKit []byte
)

// CompatibilityKit returns a command that runs Iceberg's REST compatibility kit against the server at url, and writes
// JUnit's XML reports to the folder reports. The kit puts tables and views in scratch, a folder inside the server's
// warehouse. It needs Maven and a JDK.
func CompatibilityKit(ctx context.Context, url, scratch, reports string) (*exec.Cmd, error) {
	jars, err := installJars(ctx, kitPOM)
	if err != nil {
		return nil, err
	}
	classes, err := install(ctx, "classes", "CatalogKit.java", catalogKit,
		[]string{"javac", "-proc:none", "-cp", jars, "CatalogKit.java"})
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, "java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-cp", jars+string(os.PathListSeparator)+classes,
		"-Djava.io.tmpdir="+scratch, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Duri="+url, "-Drck.requires-namespace-create=true", "-Drck.supports-names-with-dot=true",
		"org.junit.platform.console.ConsoleLauncher", "execute", "--disable-banner", "--details=none",
		"--config=rck.local=false", "--reports-dir="+reports,
		"--select-class=CatalogKit", "--select-class=org.apache.iceberg.rest.RESTCompatibilityKitViewCatalogTests"), nil
}
