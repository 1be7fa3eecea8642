package peer

import (
	"context"
	"crypto/sha256"
	_ "embed" // the files that define the environments
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

var (
	//go:embed requirements.txt
	requirements []byte
	//go:embed pom.xml
	pom []byte
	//go:embed peerlib.py
	peerlib []byte
	//go:embed GenericRows.java
	genericRows []byte
)

// CacheDir returns the folder that holds what is installed or built once.
func CacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "lakekit")
	return dir, os.MkdirAll(dir, 0o750)
}

// Once returns the folder that build fills, and calls build only if no process has yet completed it for this name
// and key. Processes that ask at the same time wait for one another.
func Once(name string, key []byte, build func(dir string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(key)
	dir := filepath.Join(cache, fmt.Sprintf("%s-%x", name, sum[:6]))
	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	// A marker instead of a rename, because neither a venv nor a table survives being moved.
	marker := filepath.Join(dir, "complete")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o750); err != nil {
		return "", err
	}
	if err := build(dir); err != nil {
		return "", fmt.Errorf("preparing %s: %w", dir, err)
	}
	return dir, os.WriteFile(marker, nil, 0o600)
}

// Run runs a program in dir, and puts its output in the error if it fails.
func Run(ctx context.Context, dir string, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// install writes one file into a cached folder and runs the steps beside it.
func install(ctx context.Context, name, file string, content []byte, steps ...[]string) (string, error) {
	return Once(name, fmt.Append(nil, content, steps), func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			return err
		}
		for _, step := range steps {
			if err := Run(ctx, dir, step...); err != nil {
				return err
			}
		}
		return nil
	})
}

// installJars fetches the dependencies of a Maven project, and returns them as an entry for a class path.
func installJars(ctx context.Context, project []byte, flags ...string) (string, error) {
	dir, err := install(ctx, "jars", "pom.xml", project, append([]string{
		"mvn", "--batch-mode", "--quiet", "-DoutputDirectory=.",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
	}, flags...))
	return filepath.Join(dir, "*"), err
}

// Python returns a command that runs Python with PyIceberg, DuckDB, PySpark and peerlib on its path.
func Python(ctx context.Context, args ...string) (*exec.Cmd, error) {
	return pythonWith(ctx, nil, args)
}

// pythonWith is Python, with folders of packages that come before its own.
func pythonWith(ctx context.Context, packages, args []string) (*exec.Cmd, error) {
	venv, err := install(ctx, "python", "requirements.txt", requirements,
		[]string{"python3", "-m", "venv", "."},
		[]string{"bin/pip", "install", "--quiet", "--no-deps", "--requirement", "requirements.txt"})
	if err != nil {
		return nil, err
	}
	lib, err := install(ctx, "peerlib", "peerlib.py", peerlib)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(venv, "bin", "python"), args...)
	path := strings.Join(append(packages, lib), string(os.PathListSeparator))
	cmd.Env = append(os.Environ(), "PYTHONPATH="+path, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
	return cmd, nil
}

// Spark is Python, with the class path for Spark's JVM in PEER_CLASSPATH. It needs Maven and a JDK. Its Iceberg
// runtime stays below 1.10: most clusters run one, and it is the stricter reader.
func Spark(ctx context.Context, args ...string) (*exec.Cmd, error) {
	return sparkWith(ctx, "1.9.2", args)
}

// NewestSpark is Spark with the newest Iceberg runtime, which format v3 needs.
func NewestSpark(ctx context.Context, args ...string) (*exec.Cmd, error) {
	return sparkWith(ctx, "1.12.0", args)
}

func sparkWith(ctx context.Context, iceberg string, args []string) (*exec.Cmd, error) {
	jars, err := installJars(ctx, pom, "-DexcludeTransitive", "-Diceberg="+iceberg)
	if err != nil {
		return nil, err
	}
	classes, err := install(ctx, "classes", "GenericRows.java", genericRows,
		[]string{"javac", "-cp", jars, "GenericRows.java"})
	if err != nil {
		return nil, err
	}
	cmd, err := Python(ctx, args...)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, "PEER_CLASSPATH="+jars+string(os.PathListSeparator)+classes,
		"SPARK_LOCAL_IP=127.0.0.1", "LC_ALL=C.UTF-8")
	return cmd, nil
}
