package main

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// A restServer is an engine's REST catalog, on a database of its own. It serves every row, so a JVM stays warm.
type restServer struct {
	client   *restClient
	database string // its URI
	pid      int
}

func (l *lab) restServer(e engine) (*restServer, error) {
	return once(l, string(e)+"'s REST server", func() (*restServer, error) {
		database, drop, err := testenv.NewDatabase(os.Getenv(testenv.PostgresVariable))
		if err != nil {
			return nil, err
		}
		var cmd *exec.Cmd
		l.cleanups = append(l.cleanups, func() {
			if cmd != nil && cmd.Process != nil {
				_, _ = cmd.Process.Kill(), cmd.Wait()
			}
			_ = drop()
		})
		command := l.lakectlServe
		if e == icebergJava {
			command = l.javaServe
		}
		if cmd, err = command(database); err != nil {
			return nil, err
		}
		address, err := startServing(cmd)
		if err != nil {
			return nil, err
		}
		s := &restServer{newRESTClient(l.ctx, address), database, cmd.Process.Pid}
		_, err = s.client.connection().post("namespaces", fmt.Appendf(nil, `{"namespace":[%q]}`, servedNamespace))
		return s, err
	})
}

func (l *lab) lakectlServe(database string) (*exec.Cmd, error) {
	cmd, err := l.program(lakectl, "serve", "--listen", "127.0.0.1:0", "--warehouse", l.scratch, "--catalog", "default")
	cmd.Env = append(os.Environ(), "LAKEKIT_URI="+database)
	return cmd, err
}

func (l *lab) javaServe(database string) (*exec.Cmd, error) {
	const pom, source = "../.ci/rest/pom.xml", "engines/java/JdbcServer.java"
	dependencies, err := os.ReadFile(pom)
	if err != nil {
		return nil, err
	}
	jars, err := peer.Once("rest-jars", dependencies, func(dir string) error {
		return peer.Run(l.ctx, ".", "mvn", "--batch-mode", "--quiet", "--file", pom, "-DoutputDirectory="+dir,
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
	})
	if err != nil {
		return nil, err
	}
	classes := filepath.Join(l.scratch, "classes")
	classPath := classes + string(os.PathListSeparator) + filepath.Join(jars, "*")
	if err := peer.Run(l.ctx, ".", "javac", "-proc:none", "-cp", classPath, "-d", classes, source); err != nil {
		return nil, err
	}
	uri, err := url.Parse(database)
	if err != nil {
		return nil, err
	}
	parameters := uri.Query()
	password, _ := uri.User.Password()
	parameters.Set("user", uri.User.Username())
	parameters.Set("password", password)
	cmd := exec.CommandContext(l.ctx, "java", "-XX:+UseParallelGC", "-Xmx2g", "-Xmn512m",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-cp", classPath, "JdbcServer", l.scratch, strconv.Itoa(connections))
	cmd.Env = append(os.Environ(), "JDBC_URI=jdbc:postgresql://"+uri.Host+uri.Path+"?"+parameters.Encode())
	return cmd, nil
}

var servingAt = regexp.MustCompile(`serving .*(http://[\d.:]+)`)

// startServing starts a server, and returns the address that it announces.
func startServing(cmd *exec.Cmd) (string, error) {
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	var said strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if found := servingAt.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return found[1], nil
		}
		fmt.Fprintln(&said, lines.Text())
	}
	return "", fmt.Errorf("%s ended before it served:\n%s", cmd.Path, &said)
}
