package peer

import (
	"context"
	_ "embed" // the files that define the environment
	"os/exec"
)

var (
	//go:embed flink-requirements.txt
	flinkRequirements []byte
	//go:embed flink-pom.xml
	flinkPOM []byte
)

// Flink is Python with PyFlink, whose JVM has Iceberg's runtime. It needs Maven and a JDK.
func Flink(ctx context.Context, args ...string) (*exec.Cmd, error) {
	packages, err := install(ctx, "flink", "requirements.txt", flinkRequirements,
		[]string{"python3", "-m", "venv", "installer"},
		[]string{"installer/bin/pip", "install", "--quiet", "--no-deps", "--target", ".", "--requirement", "requirements.txt"})
	if err != nil {
		return nil, err
	}
	jars, err := installJars(ctx, flinkPOM, "-DexcludeTransitive")
	if err != nil {
		return nil, err
	}
	cmd, err := pythonWith(ctx, []string{packages}, args)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, "HADOOP_CLASSPATH="+jars, "LC_ALL=C.UTF-8",
		"JAVA_TOOL_OPTIONS=-Xmx2g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	return cmd, nil
}
