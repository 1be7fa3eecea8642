package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/postgres"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	uri := flag.String("uri", "sqlite:///warehouse/catalog.db", "the catalog")
	warehouse := flag.String("warehouse", "warehouse", "the folder for the table, if it is new")
	flag.Parse()
	if err := run(*listen, *uri, *warehouse); err != nil {
		slog.Error("the service failed", "error", err)
		os.Exit(1)
	}
}

func run(listen, uri, warehouse string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	cat, err := catalog.Open(ctx, uri, catalog.Warehouse(warehouse))
	if err != nil {
		return err
	}
	defer cat.Close()
	// One handle serves all requests, so those that arrive together share a commit.
	orders, err := table.Create(ctx, cat, "sales.orders", schema.MustOf[Order](),
		table.PartitionBy("day(ordered_at)"), table.IfNotExists(), table.Logger(slog.Default()))
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	server := &http.Server{Handler: newHandler(orders), ReadTimeout: readTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	// Let the requests in flight commit and answer. A second signal ends the process.
	stop()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout+commitTimeout+5*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), server.Close())
}
