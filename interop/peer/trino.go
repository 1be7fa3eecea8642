package peer

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

const trinoPackage = "trino-server=434"

// Trino returns a command that runs a Trino server in dir, with the Iceberg connector alone. The caller writes
// etc/config.properties and etc/catalog there. It needs micromamba and JDK 17.
func Trino(ctx context.Context, dir string) (*exec.Cmd, error) {
	installed, err := Once("trino", []byte(trinoPackage), func(dir string) error {
		if err := Run(ctx, dir, "micromamba", "create", "--quiet", "--yes", "--no-deps", "--prefix", filepath.Join(dir, "env"),
			"--override-channels", "--channel", "conda-forge", trinoPackage); err != nil {
			return err
		}
		if err := os.Mkdir(filepath.Join(dir, "plugin"), 0o750); err != nil {
			return err
		}
		return os.Symlink("../env/opt/trino-server/plugin/iceberg", filepath.Join(dir, "plugin", "iceberg"))
	})
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "java", "-Xmx2g", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8",
		"-Djava.io.tmpdir="+dir, "-Dconfig=etc/config.properties", "-Dplugin.dir="+filepath.Join(installed, "plugin"),
		"-cp", filepath.Join(installed, "env", "opt", "trino-server", "lib", "*"), "io.trino.server.TrinoServer")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
	return cmd, nil
}
