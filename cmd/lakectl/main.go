package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // containers often lack the zone database
)

func main() {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets the command clean up; a second ends it at once.
	context.AfterFunc(ctx, stop)
	// A closed pipe then fails a write, instead of killing a command halfway.
	signal.Ignore(syscall.SIGPIPE)

	program = programName(os.Args[0])
	a := &app{}
	cmd, err := a.rootCommand().ExecuteContextC(ctx)
	a.close()
	os.Exit(a.exitStatus(ctx, cmd, err))
}
