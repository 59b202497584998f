package main

// mutation is one way to break the protocol. The numbered rules are those of internal/table/commit.go.
type mutation struct {
	rule, effect string
	edits        []edit
}

// edit replaces the one place where a file below internal has some text.
type edit struct{ file, old, new string }

// skip makes a check of the commit's pass at once.
func skip(signature string) []edit {
	start := "func (c *commit) " + signature + " error {"
	return []edit{{"table/conflict.go", start, start + " return nil;"}}
}

var mutations = []mutation{
	{"1a", "source files are read at whatever version they have", []edit{{"stores/memory.go",
		"o, err := m.get(ctx, key, r.Version)", `if m.name == "landing" { r.Version = "" }; o, err := m.get(ctx, key, r.Version)`}}},
	{"1b", "an attempt that loads nothing erases the loaded version", []edit{{"table/transaction.go", "e := previous\n", "e := state.Entry{}\n"}}},
	{"2", "a batch deletes its files when its commit reports an error", []edit{{"service/worker/batch.go",
		"result, err := r.Commit(ctx, change)",
		`result, err := r.Commit(ctx, change); if table.UnlessConflict(err) != nil { for _, f := range r.change.Files { w.Table.Data.Delete(ctx, f.Key, "") } }`}}},
	{"3", "winning a version is taken for a commit", []edit{{"table/commit.go",
		"case c.landedIn(after):", "case c.landedIn(after) || head.Started && answer == nil:"}}},
	{"4a", "commits before the newest checkpoint are believed", []edit{{"table/delta/log.go",
		"files, err := found.commitsAfter(base.Version)",
		"if known != nil { if next, gap := found.commitsAfter(known.Version); gap == nil && len(next) > 0 { base = known } }; files, err := found.commitsAfter(base.Version)"}, {"table/delta/log.go",
		"found.has(known.tip)", "true"}}},
	{"4b", "a commit is read at whatever version it has by then", []edit{{"table/delta/log.go", "storage.Range{Version: listed.Version}", "storage.Range{}"}}},
	{"5a", "a rewrite does not check that its files are still live", skip("checkFiles(ctx context.Context, head *Head)")},
	{"5b", "a retype does not check that it has covered every live file", []edit{{"table/conflict.go", "c.coversAll && !seen", "false && !seen"}}},
	{"6a", "the schema is derived from the batch's first head", []edit{{"table/conflict.go", "c.Schema.On(head.Schema)", "c.Schema.On(c.Head.Schema)"}}},
	{"6b", "a batch that began before the last retype may commit", []edit{{"table/conflict.go", "case len(retypes) > 0 && ", "case false && "}}},
	{"7a", "clean-up deletes unreferenced files above the floor", []edit{{"table/sweep.go", "(logged || started < floor)", "(logged || started >= 0)"}}},
	{"7b", "clean-up does not commit its floor", []edit{{"table/vacuum.go", "max(m.Floor, floor), m.Time", "m.Floor, m.Time"}}},
	{"7c", "clean-up does not wait out a removed file's retention", []edit{{"table/sweep.go", "f.RemovedAt.UnixMilli() > expired", "expired < 0"}}},
	{"8", "a batch that began below the floor may commit", skip("checkFloor(_ context.Context, head *Head)")},
	{"9a", "lost state is taken to mean that nothing was loaded", []edit{{"table/head.go", "return t.stateMissing(h, err)", "return nil"}}},
	{"9b", "a stale head's missing state stops the pipeline", []edit{{"table/head.go", "!lost || suspect != nil", "true || !lost || suspect != nil"}}},
	{"10", "files are committed at any age", skip("checkAge(_ context.Context, head *Head)")},
	{"12", "a batch that began before a column was dropped or renamed may commit", skip("checkColumns(_ context.Context, head *Head)")},
	{"13a", "a merge does not look for data files that it has not seen", []edit{{"table/keyed.go", "if !seen[f.Logged.ID()] && (", "if false && ("}}},
	{"13b", "a merge does not look for deletes that it has not seen", []edit{{"table/keyed.go", "if head.Manifest.Keyed.LastDelete > c.seq() {", "if false {"}}},
	{"iceberg-10a", "a commit's age is checked only before its files are written", []edit{{"table/commit.go", "err = c.checkAge(ctx, head)", "_ = 0"}}},
	{"iceberg-10b", "a commit may be sent at any time after it was prepared", []edit{{"table/iceberg/commit.go", "commitWithin = time.Hour", "commitWithin = 10000 * time.Hour"}}},
	{"iceberg-14", "a commit does not require the main branch to be as it was", []edit{{"table/iceberg/update.go",
		`{Type: "assert-ref-snapshot-id", Ref: mainBranch, SnapshotID: parent},`, `{Type: "assert-table-uuid", UUID: base.UUID, SnapshotID: parent},`}}},
	{"iceberg-15", "clean-up spares only the current snapshot's files", []edit{{"table/iceberg/removed.go",
		"range slices.Chunk(s.Snapshots, parallelRequests)", "range slices.Chunk([]*version{s.current()}, parallelRequests)"}}},
	{"iceberg-record", "an expiry by count leaves no record of the removed files", []edit{{"table/iceberg/expiry.go", "recordOf(due, removed))", "recordOf(due, removed[:0]))"}}},
	{"iceberg-schema", "a commit does not require the schema to be as it was", []edit{{"table/iceberg/update.go",
		`{Type: "assert-current-schema-id", SchemaID: &base.SchemaID},`, ""}}},
	{"keyed-deletes", "a change is not compared with the remembered deletes", []edit{{"keyed/probe.go", "if !m.tx.Head.RemembersDeletes() {", "if true {"}}},
	{"keyed-ties", "a tie in the sequence goes to the change that comes last", []edit{{"keyed/change.go", "return bytes.Compare(c.path(), file)", "return 0"}}},
	{"keyed-vectors", "clean-up takes no account of the deletion vectors in use", []edit{{"table/sweep.go", ", path.Base(f.MarksKey)}", "}"}}},
	{"race", "after a lost race, nobody looks for the batch's files in the ledger", skip("checkEntries(ctx context.Context, head *Head)")},
	{"ack", "events are acknowledged before the commit", []edit{{"service/worker/batch.go",
		"w.pace.began = began", "w.pace.began = began; w.dispatcher.AckAll(ctx)"}, {"service/dispatch/dispatch.go",
		"// ReleaseAll", `func (d *Dispatcher) AckAll(ctx context.Context) { d.send(ctx, "", d.Queue.Ack, d.drop(func(*Claim) bool { return true })) } //`}}},
	{"backfill", "only the first listing is a full one", []edit{{"service/notifier/list.go",
		"pause := min(every-time.Since(began), cmp.Or(s.retryIn, every))", "pause := 1000*24*time.Hour + 0*(every-time.Since(began))"}}},
	{"bad", "each try at a file gives its bad records another name", []edit{{"decode/badrecords.go",
		`identity := f.URL + "\n" + f.Version`, `identity := fmt.Sprintf("%s %s %p", f.URL, f.Version, f)`}}},
	{"computed", "a retype does not compute columns again", []edit{{"shape/recompute.go", "case !inputChanges && !named:", "case true || !inputChanges && !named:"}}},
	{"clean", "--clean-source deletes whatever version is there", []edit{{"service/worker/clean.go",
		"Delete(ctx, key, version)", `Delete(ctx, key, "")`}}},
	{"unloaded", "an unloaded file counts as new", []edit{{"service/notifier/verdict.go", "e.KeepsOut(f.Version), ", ""}}},
	{"erasure", "the log before an erasure goes within the retention", []edit{{"table/delta/cleanup.go", "retention == 0 ||", "true ||"}}},
	{"many-shares", "an event that feeds two tables is acknowledged when one has it", []edit{{"service/dispatch/dispatch.go",
		"len(e.Files) + len(e.Shares)", "len(e.Files) + min(len(e.Shares), 1)"}}},
	{"many-unknown", "a worker acknowledges a message for a pipeline that it does not know", []edit{{"service/fleet/router.go",
		"	if event.Left {", "	if event.Left = false; event.Left {"}}},
	{"many-stopped", "the messages of a table that has stopped are acknowledged", []edit{{"service/dispatch/mailbox.go", "if r.Forgets {", "if true {"}}},
	{"many-reload", "the messages of an entry that a reload stops are acknowledged", []edit{{"service/dispatch/mailbox.go",
		"m.rack.finish(s.whole, Claim{abandoned: true})", "m.rack.finish(s.whole, Claim{})"}}},
	{"many-turns", "a table's next message does not wait for its last", []edit{{"service/notifier/room.go",
		"return len(open) == 0 || full()", "return true"}}},
}
