package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/server"
)

type serveFlags struct {
	listen, tokens, certificate, key string
	behindProxy                      bool
	hosts                            []string
	maintainEvery                    ageFlag
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the Iceberg REST catalog API, and a web console",
		Long: `Serve a SQLite or PostgreSQL catalog to Spark, Trino, Flink, DuckDB and PyIceberg through
Iceberg's REST catalog API, and to people through a read-only web console.

It listens on loopback, where it needs no token. Any other address needs --tokens, and
either --tls-cert and --tls-key or --behind-proxy. It touches no file outside the warehouse.

Each line of the tokens file has a name, a token of 32 random characters or more, and rights:
  spark    TOKEN  write
  analyst  TOKEN  read:sales write:scratch

Changes are logged to standard error. Ctrl-C or SIGTERM lets the requests under way finish.`,
		Example: `  lakectl serve
  lakectl serve --maintain-every 1h
  lakectl serve --listen :8443 --tokens tokens.txt --tls-cert lake.crt --tls-key lake.key`,
		Args: arguments,
	}
	cmd.RunE = a.run(func(ctx context.Context, _ []string) error {
		// An unset variable in a script must not turn a safeguard off.
		for _, name := range []string{"listen", "tokens", "tls-cert", "tls-key"} {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return usagef("--%s is empty", name)
			}
		}
		return a.serve(ctx, f)
	})
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8181", "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringVar(&f.tokens, "tokens", "", "let in only the holders of the tokens in `FILE`")
	flags.StringVar(&f.certificate, "tls-cert", "", "speak HTTPS, with the certificate chain in `FILE` (PEM)")
	flags.StringVar(&f.key, "tls-key", "", "the certificate's private key is in `FILE` (PEM)")
	flags.BoolVar(&f.behindProxy, "behind-proxy", false, "a proxy in front provides TLS")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "clients may call the server by `NAME`, besides localhost, addresses and the certificate's names")
	flags.Var(&f.maintainEvery, "maintain-every", "maintain every table at the start, and again this long after each run")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

// syncsAtOnce is how many commits may wait for a disk while the cores still serve others.
// Go is slow to take a processor back from a goroutine that is in a system call.
const syncsAtOnce = 8

func (a *app) serve(ctx context.Context, f serveFlags) error {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + syncsAtOnce)
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(&serveLog{absentCatalog: a.absentCatalog}, nil))
	srv, err := server.New(cat, append(options, server.Logger(log))...)
	var listener net.Listener
	if err == nil {
		listener, err = srv.Listen(f.listen)
	}
	switch {
	case errors.Is(err, server.ErrExposed):
		return usagef("%w; give --tokens FILE, and either --tls-cert and --tls-key or --behind-proxy", err)
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w; choose another with --listen", err)
	case err != nil:
		return err
	}
	if a.absentCatalog != "" {
		note("There is no catalog in %s yet: it is made when a client creates a namespace.", a.absentCatalog)
	}
	note("serving the REST catalog and the console at http%s://%s", when(f.certificate != "", "s"), listener.Addr())
	return srv.Serve(ctx, listener)
}

func (f serveFlags) options() ([]server.Option, error) {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, usagef("--listen takes HOST:PORT, such as 127.0.0.1:8181, not %q", f.listen)
	}
	options := []server.Option{server.AllowHosts(f.hosts...), server.MaintainEvery(time.Duration(f.maintainEvery))}
	if host != "" && net.ParseIP(host) == nil {
		options = append(options, server.AllowHosts(host))
	}
	if f.behindProxy {
		options = append(options, server.BehindProxy())
	}
	if f.tokens != "" {
		tokens, err := readTokens(f.tokens)
		if err != nil {
			return nil, err
		}
		options = append(options, server.Tokens(tokens...))
	}
	if f.certificate != "" {
		certificate, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return nil, fmt.Errorf("read %s and %s: %w", f.certificate, f.key, err)
		}
		options = append(options, server.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}}))
	}
	return options, nil
}

func readTokens(path string) ([]server.Token, error) {
	file, err := os.Open(path)
	if err != nil {
		// The path is left out, since it may be a token given in place of a file.
		return nil, fmt.Errorf("--tokens takes a file, which could not be opened: %w", errors.Unwrap(err))
	}
	defer file.Close()
	tokens, err := server.ReadTokens(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tokens, nil
}

// serveLog is standard error. Like any command, serve says when it has made the
// catalog, which is by the time that the first change is logged.
type serveLog struct {
	absentCatalog string
	made          sync.Once
}

func (l *serveLog) Write(line []byte) (int, error) {
	if l.absentCatalog != "" && exists(l.absentCatalog) {
		l.made.Do(func() { note("Started a new catalog in %s", l.absentCatalog) })
	}
	return os.Stderr.Write(line)
}
