export CGO_ENABLED := 0

tool = $(firstword $(wildcard .tools/*/bin/$(1)) $(1))

.PHONY: build test test-trino lint bench release tools deploy-tools clean help

build: ## Build silt, notifier and worker into bin/
	go build -o bin/ ./cmd/...

test: tools ## Run the tests; those that lack a tool are skipped (with CI=true they fail)
	go test -timeout 20m ./...

test-trino: tools ## Check that Trino reads Silt's tables as delta-rs does (installs 750 MB)
	@scripts/install-tools trino
	TRINO_ENV=$(CURDIR)/.tools/trino go test -count 1 -run Trino ./integration/once

lint: tools ## Run go vet and golangci-lint
	go vet ./...
	$(call tool,golangci-lint) run

bench: tools ## Measure Silt beside DuckDB and Polars; `go run ./bench -h` lists the scenarios
	go run ./bench

release: deploy-tools ## Build every platform's archive into dist/, and publish nothing
	$(call tool,goreleaser) release --snapshot --clean

tools: ## Install the outside readers and cloud stand-ins into .tools, with micromamba and npm
	@scripts/install-tools env node

deploy-tools: ## Install what the Terraform, Compose and release tests need (2 GB), with micromamba
	@scripts/install-tools deploy

clean: ## Remove binaries, archives and benchmark input
	rm -rf bin dist out

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-13s %s\n", $$1, $$2 }' Makefile
