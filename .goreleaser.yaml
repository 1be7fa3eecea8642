# Try it with: goreleaser release --snapshot --clean
version: 2
project_name: lakekit

before:
  hooks:
    # The man pages and completions. GoReleaser wants dist empty, so they wait in .share.
    - go test -count=1 -run TestManPagesAndCompletions ./cmd/lakectl -share ../../.share

builds:
  - main: ./cmd/lakectl
    binary: lakectl
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs
      - src: .share/man/*
        dst: man
      - src: .share/completions/*
        dst: completions

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  draft: true # a maintainer reads it over, and publishes it
  prerelease: auto
  header: See [CHANGELOG.md]({{ trimsuffix .GitURL ".git" }}/blob/{{ .Tag }}/CHANGELOG.md).
