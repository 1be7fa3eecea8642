version: "2"

run:
  timeout: 10m
  build-tags: [engines]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - mirror
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|os\.Exit|log\.(Print|Fatal|Panic).*)$
          msg: the library never prints or exits
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      context-background: false # clean-ups outlive the test's context
    depguard:
      rules:
        start-up-time:
          files: ["!$test", "!${config-path}/{bench,interop}/**"]
          deny:
            - pkg: github.com/apache/iceberg-go/table$
              desc: it slows the start of every process
            - pkg: github.com/apache/iceberg-go/catalog
              desc: it slows the start of every process
            - pkg: github.com/apache/arrow-go/v18/arrow/compute
              desc: it slows the start of every process
            - pkg: github.com/apache/arrow-go/v18/parquet
              desc: it slows the start of every process
        telemetry:
          files: ["!$test", "!${config-path}/{bench,interop}/**"]
          deny:
            - pkg: go.opentelemetry.io/otel/sdk
              desc: the program that imports lakekit chooses the SDK
            - pkg: go.opentelemetry.io/otel/exporters
              desc: the program that imports lakekit chooses the exporters
        # Imports point down this list. Each rule names a package, and keeps it
        # from the packages below it.
        cmd:
          files: ["${config-path}/{server,stream,ingest,quality,maintenance,table,internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/cmd, desc: imports point down}]
        server:
          files: ["${config-path}/{stream,ingest,quality,maintenance,table,internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/server, desc: imports point down}]
        stream:
          files: ["${config-path}/{ingest,quality,maintenance,table,internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/stream, desc: imports point down}]
        ingest:
          files: ["${config-path}/{quality,maintenance,table,internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/ingest, desc: imports point down}]
        quality:
          files: ["${config-path}/{maintenance,table,internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/quality, desc: imports point down}]
        maintenance:
          files: ["${config-path}/{table,internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/maintenance, desc: imports point down}]
        table:
          files: ["${config-path}/{internal/rowio,catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/table, desc: imports point down}]
        rowio:
          files: ["${config-path}/{catalog,snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/internal/rowio, desc: imports point down}]
        catalog:
          files: ["${config-path}/{snapshot,metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/catalog, desc: imports point down}]
        snapshot:
          files: ["${config-path}/{metadata,manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/snapshot, desc: imports point down}]
        metadata:
          files: ["${config-path}/{manifest,internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/metadata, desc: imports point down}]
        manifest:
          files: ["${config-path}/{internal/datafile,filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/manifest, desc: imports point down}]
        datafile:
          files: ["${config-path}/{filter,partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/internal/datafile, desc: imports point down}]
        filter:
          files: ["${config-path}/{partition,schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/filter, desc: imports point down}]
        partition:
          files: ["${config-path}/{schema,storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/partition, desc: imports point down}]
        schema:
          files: ["${config-path}/{storage,internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/schema, desc: imports point down}]
        storage:
          files: ["${config-path}/{internal/column,internal/lex}/**", "!$test"]
          deny: [{pkg: github.com/lakekit/lakekit/storage, desc: imports point down}]
  exclusions:
    presets: [std-error-handling, common-false-positives]
    rules:
      - path: (^|/)(cmd|examples|bench|interop)/|_test\.go$
        linters: [forbidigo]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lakekit/lakekit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
