//go:build engines

package interop

import (
	"context"
	"os/exec"
	"testing"

	"github.com/lakekit/lakekit/interop/peer"
)

// sparkDaemon starts a part of a standalone cluster. Spark has no switch for their web pages, which stay on loopback.
func sparkDaemon(t *testing.T, class, ready string, arguments ...string) string {
	const launch = "import os, sys, pyspark; os.execv(p := pyspark.__path__[0] + '/bin/spark-class', [p, *sys.argv[1:]])"
	cmd := must(peer.NewestSpark(context.Background(), append([]string{
		"-c", launch, "org.apache.spark.deploy." + class, "--host", "127.0.0.1", "--port", "0", "--webui-port", "0",
	}, arguments...)...))(t)
	cmd.Env = append(cmd.Env, "PYSPARK_PYTHON="+cmd.Path, "SPARK_LOCAL_DIRS="+t.TempDir(),
		"SPARK_DAEMON_JAVA_OPTS=-XX:TieredStopAtLevel=1 -Dspark.ui.killEnabled=false -Dspark.master.rest.enabled=false")
	return startDaemon(t, class, cmd, ready)
}

func TestASparkClusterThroughTheServer(t *testing.T) {
	master := sparkDaemon(t, "master.Master", `spark://127\.0\.0\.1:\d+`)
	for range 2 {
		sparkDaemon(t, "worker.Worker", "Successfully registered", "--cores", "1", "--memory", "1g", "--work-dir", t.TempDir(), master)
	}
	driver := ownHost(t, "jvm_engines.py", func(ctx context.Context, script ...string) (*exec.Cmd, error) {
		return peer.NewestSpark(ctx, append(script, master)...)
	})

	sparkCopiesMergesAndCompacts(t, s3Site(t), remote{"spark", driver}, 2)

	var tasks []int
	driver.call(t, "spark.tasks", args{}, &tasks)
	if t.Logf("tasks of each executor: %v", tasks); len(tasks) != 2 || min(tasks[0], tasks[1]) == 0 {
		t.Error("the work was not shared between two workers")
	}
}

// ownHost returns a host that ends with the test.
func ownHost(t *testing.T, script string, command func(context.Context, ...string) (*exec.Cmd, error)) *host {
	h := &host{command: command, script: script}
	t.Cleanup(func() {
		if h.process != nil {
			check(t, h.process.Close())
		}
	})
	return h
}
