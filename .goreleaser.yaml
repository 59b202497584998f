version: 2
project_name: silt

builds:
  - &build
    id: silt
    main: ./cmd/silt
    binary: silt
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # A snapshot keeps its paths, and so shares the build cache with the tests.
    flags: ["-trimpath={{ not .IsSnapshot }}"]
    ldflags: ["-s -w -X github.com/silt/silt/internal/ui/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: notifier
    main: ./cmd/notifier
    binary: notifier
  - <<: *build
    id: worker
    main: ./cmd/worker
    binary: worker

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files: [README.md, docs, examples]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-{{ .ShortCommit }}"

release:
  draft: true
