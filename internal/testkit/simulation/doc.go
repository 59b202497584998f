// Package simulation holds only tests. They run the real notifier, worker, loader, table, ledger and schema
// store over stores and queues in memory, on a test's clock, with faults that a seed chooses.
//
// There is no scheduler. Every call to a store or a queue sleeps for a time that is a hash of the seed, the
// caller, the call and the clock, so the clock alone orders the calls, and orders them the same way each time.
//
//	SILT_SIM_SEEDS=1-10000 go test ./internal/testkit/simulation -run TestSeeds -timeout 0
//	SILT_SIM_SEEDS=42 SILT_SIM_TRACE=1 go test ./internal/testkit/simulation -run TestSeeds -v
//
// TestSeeds has one table and every rule of the commit protocol. TestManyTables has a pipelines file on one queue, and takes the same variables.
// Its tables wake each other at one instant, so a seed of it may not replay call for call.
// TestKeyedWithRewrites and TestKeyedWithDeletionVectors hold a keyed table to a plain map, and take them too.
// TestIcebergSeeds and TestIcebergKeyed play the same stories on an Iceberg table, with a REST catalog in every other seed.
//
// To add an actor, write a method like those in actors_test.go and give it a line in cast.
// The program in ./mutate takes out each rule of the protocol in turn, to show that a test here then fails.
package simulation
