export CGO_ENABLED := 0

tool = $(firstword $(wildcard .tools/*/bin/$(1)) $(1))

# The packages in which goroutines share memory.
concurrent = ./discovery/... ./state $(addprefix ./internal/, batch cloud/... decode each parquet/datafile queue rewrite/... \
	memory service/... stores table telemetry/... ui/web)

.PHONY: build test test-jvm test-race test-trino lint bench release tools jvm-tools deploy-tools clean help

build: ## Build silt, notifier and worker into bin/
	go build -o bin/ ./cmd/...

test: tools ## Run the tests; those that lack a tool are skipped (with CI=true they fail)
	go test -timeout 20m ./...

test-jvm: jvm-tools ## Have Spark read and change Silt's tables, also while Silt loads them, and judge its expressions; load Debezium's events from PostgreSQL
	go test -timeout 30m -count 1 -tags jvm -run "Spark|RealDebezium|ReferenceServer" ./integration/spark ./integration/iceberg ./integration/catalogs ./internal/catalog/rest ./integration/cdc ./internal/parquet/parquetout ./internal/shape/expr

test-race: tools ## Run the concurrent packages' tests and some simulated runs under the race detector; needs a C compiler
	CGO_ENABLED=1 go test -timeout 20m -race $(concurrent)
	CGO_ENABLED=1 SILT_SIM_SEEDS=1-10 go test -race -run "TestSeeds|TestManyTables" ./internal/testkit/simulation

test-trino: tools ## Check that Trino reads Silt's tables as delta-rs does (installs 750 MB)
	@scripts/install-tools trino
	TRINO_ENV=$(CURDIR)/.tools/trino go test -count 1 -run Trino ./integration/once

# The second run is for the files that only other systems and processors compile.
lint: tools ## Run go vet and golangci-lint, on tests and files behind build tags too
	go vet -tags jvm ./...
	$(call tool,golangci-lint) run
	GOOS=windows GOARCH=arm64 $(call tool,golangci-lint) run $$(go list -tags jvm -f '{{if .IgnoredGoFiles}}{{.Dir}}{{end}}' ./...)

bench: tools ## Measure Silt beside its peers (installs 1.3 GB); `go run ./bench -h` lists the scenarios
	@scripts/install-tools peers
	go run ./bench

release: deploy-tools ## Build every platform's archive into dist/, and publish nothing
	$(call tool,goreleaser) release --snapshot --clean

tools: ## Install the outside readers and cloud stand-ins into .tools, with micromamba, pip and npm
	@scripts/install-tools env python node

jvm-tools: tools ## Install Spark, Delta Lake, Iceberg and its REST catalog, Debezium and PostgreSQL (800 MB), with pip, Maven and micromamba; they need a JDK, 17 or 21
	@scripts/install-tools spark iceberg debezium

deploy-tools: ## Install what the Terraform, Compose and release tests need (2 GB), with micromamba
	@scripts/install-tools deploy

clean: ## Remove binaries, archives and benchmark input
	rm -rf bin dist out

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-13s %s\n", $$1, $$2 }' Makefile
