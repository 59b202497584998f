package options

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

// gather parses a command line that takes every option, and one flag of its own.
func gather(t *testing.T, args, environ []string, config string) (Options, *pflag.FlagSet, error) {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.SetNormalizeFunc(FlagName)
	AddFlags(flags, Groups...)
	flags.Int("limit", 0, "")
	if config != "" {
		path := filepath.Join(t.TempDir(), "silt.yaml")
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		environ = append(environ, "SILT_CONFIG="+path)
	}
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	settings, _, err := Input{flags, environ, []string{"limit", "max-age"}}.Gather()
	if err != nil {
		return Options{}, flags, err
	}
	o, err := Parse(settings)
	return o, flags, err
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	o, flags, err := gather(t,
		[]string{"--max-depth=1", "-o", "cloudFiles.allowOverwrites=false"},
		[]string{"SILT_MAX_DEPTH=2", "SILT_MAX_COLUMNS=2", "SILT_LIMIT=2", "SILT_ON_OVERWRITE=replace", "SILT_SKIP_ROWS=", "SILT_PORT=tcp://x"},
		"max-depth: 3\nmax_columns: 3\nskipRows: 3\nlimit: 3\nmax-age: 1h\n")
	if err != nil {
		t.Fatal(err)
	}
	limit, _ := flags.GetInt("limit")
	if got := []int{o.Format.MaxDepth, o.Schema.MaxColumns, o.Format.SkipRows, limit}; !reflect.DeepEqual(got, []int{1, 2, 3, 2}) {
		t.Errorf("got %v", got)
	}
	if o.Files.OnOverwrite != OverwriteIgnore {
		t.Errorf("a flag under another name must still win, got %s", o.Files.OnOverwrite)
	}
}

func TestEveryWayOfSayingItGivesTheSameOptions(t *testing.T) {
	want := Default()
	want.Format.Sep, want.Format.NullValue, want.Format.Header = "\t", "007", false
	want.Schema.Hints, want.Schema.Renames = "id BIGINT,m MAP<STRING,INT>", []Rename{{"total", "amount"}, {"`a,b`", "c"}}
	want.Schema.PartitionColumns, want.Schema.Evolution = []string{}, FailOnNewColumns
	for name, in := range map[string]struct {
		args, environ []string
		config        string
	}{
		"flags": {args: []string{
			`--delimiter=\t`, "--null-value=007", "--header=false", "--schema-hints=id BIGINT", "--schemaHints=m MAP<STRING,INT>", "--multi-line",
			"--rename=total=amount", "--rename=`a,b` = c", "--partition-columns=", "--schema-evolution-mode=fail-on-new-columns",
		}},
		"originals": {args: []string{
			"-o", "sep=\t", "-o", "nullValue=007", "-o", "header=False", "-o", "cloudFiles.schemaHints=id BIGINT,m MAP<STRING,INT>", "-o", "multiLine=true",
			"-o", "rename=total=amount,`a,b`=c", "-o", "cloudFiles.partitionColumns=", "-o", "cloudFiles.schemaEvolutionMode=failOnNewColumns",
		}},
		"variables": {environ: []string{
			"SILT_SEP=tab", "SILT_NULL_VALUE=007", "SILT_HEADER=0", "SILT_SCHEMA_HINTS=id BIGINT,m MAP<STRING,INT>",
			"SILT_RENAME=total=amount, `a,b`=c", "SILT_PARTITION_COLUMNS=", "SILT_SCHEMA_EVOLUTION_MODE=FAILONNEWCOLUMNS",
		}},
		"file": {config: "\ufeffsep: \"\\t\"\r\nnull-value: 007\r\nheader: no\r\nschema-hints:\r\n  id: BIGINT\r\n  m: MAP<STRING,INT>\r\n" +
			"rename: [total=amount, '`a,b`=c']\r\npartition-columns: []\r\ncloudFiles.schemaEvolutionMode: failOnNewColumns\r\n"},
	} {
		if got, _, err := gather(t, in.args, in.environ, in.config); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ args, environ, config, want string }{
		{args: "-o cloudFiles.schemaHint=x", want: "the nearest is cloudFiles.schemaHints"},
		{args: "-o cloudFiles.maxFileAge=1d", want: "not supported: the ledger forgets no file"},
		{args: "-o ignoreCorruptFiles=false", want: "except as true"},
		{args: "-o header", want: "needs a value"},
		{args: "--format=jsno", want: "did you mean json?"},
		{args: "--format=orc", want: "give json, csv"},
		{args: "--wait-for=*.done", want: "exact name"},
		{args: "-o having=x", want: "-o having is not an option; --help lists them"},
		{config: "having: x\n", want: "having is not an option; --help lists them"},
		{args: "--allow-overwrites --on-overwrite=replace", want: "disagree"},
		{args: "--max-rescued-rate=1", want: "such as 1%"},
		{args: "--max-rescued-rate=NaN", want: "such as 1%"},
		{args: "--trigger-interval=5", want: "with its unit"},
		{args: "--max-bytes-per-trigger=1,5g", want: "give a size"},
		{args: "--modified-after=03/04/2026", want: "give a time"},
		{args: "--pipeline=../other", want: "letters, digits"},
		{args: "--schema=x --schema-hints=y", want: "--schema-hints has nothing to do"},
		{args: "--schema=x --schema-evolution-mode=addNewColumns", want: "can't add any"},
		{args: "--schema-evolution-mode=rescue --rescued-data-column=", want: "needs a column"},
		{args: "--clean-source=move", want: "--clean-source-move-destination"},
		{args: "--on-overwrite=replace --metadata-columns=none", want: "keep file_path"},
		{args: "--metadata-columns=a=file_path,A=file_name", want: "two columns"},
		{environ: "SILT_FROMAT=json", want: "the nearest is SILT_FORMAT"},
		{environ: "SILT_LIMIT=many", want: "SILT_LIMIT"},
		{config: "format: json\ninfer-colum-types: true\n", want: "line 2: infer-colum-types is not an option; the nearest is infer-column-types"},
		{config: "comment: #\n", want: "in quotes"},
		{config: "format: [json, csv]\n", want: "one plain value"},
		{config: "format=json\n", want: "'option: value'"},
	} {
		_, _, err := gather(t, strings.Fields(c.args), strings.Fields(c.environ), c.config)
		if !IsUsage(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestOnlyANearNameIsSuggested(t *testing.T) {
	for typed, want := range map[string]string{
		"having": "", "filter-rows": "", "step": "sep", "speed": "", "port": "", "sort": "", "x": "",
		"fromat": "format", "mdoe": "mode", "sheets": "sheet", "hints": "schema-hints", "exclude-column": "exclude-columns",
	} {
		if nearest, similar := Nearest(typed, Names()); similar != (want != "") || similar && nearest != want {
			t.Errorf("%s: got %s, %t; want %q", typed, nearest, similar, want)
		}
	}
}

func TestFlagsGiveTheSameOptionsAgain(t *testing.T) {
	want, err := Parse(Settings{
		"exclude-glob": "*.{a,b}\ntmp/", "column-format": "a=d, MMM\nb=epoch-days", "header": "false", "cast": "true", "sep": "tab",
		"use-incremental-listing": "true", "exclude-columns": "", "pipeline": "other", "memory-limit": "1g", "schema": "id INT",
	})
	if err != nil {
		t.Fatal(err)
	}
	flags := want.Flags()
	if got, _, err := gather(t, flags, nil, ""); err != nil || !reflect.DeepEqual(got, want) || strings.Contains(strings.Join(flags, ""), "\n") {
		t.Errorf("%q gave %+v, %v", flags, got, err)
	}
}

func TestRefusalRepeatsNoCredential(t *testing.T) {
	for name, given := range (Settings{"cloudFiles.awsSecretKey": "hunter2", "schema-location": "s3://key:hunter2@b/p"}) {
		if _, err := Parse(Settings{name: given}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPinnedSchemaChangesTheDefaults(t *testing.T) {
	for _, c := range []struct {
		extra  Settings
		mode   Evolution
		column string
	}{
		{nil, NoEvolution, ""},
		{Settings{"schema-evolution-mode": "RESCUE"}, RescueNewColumns, "_rescued_data"},
		{Settings{"rescuedDataColumn": "_rescued_data"}, NoEvolution, "_rescued_data"},
		{Settings{"schema-evolution-mode": "failOnNewColumns"}, FailOnNewColumns, ""},
	} {
		o, err := Parse(Settings{"schema": "id INT"}, c.extra)
		if err != nil || o.Schema.Evolution != c.mode || o.Schema.RescuedDataColumn != c.column {
			t.Errorf("%v: got %s and %q, %v", c.extra, o.Schema.Evolution, o.Schema.RescuedDataColumn, err)
		}
		if again, err := Parse(o.Stored()); err != nil || !reflect.DeepEqual(again, o) {
			t.Errorf("%v did not survive storing as %v: %v", c.extra, o.Stored(), err)
		}
	}
}

func TestStoredSettingsReadBackAndHoldNoSecret(t *testing.T) {
	public := Settings{
		"format": "csv", "quote": "", "rename": "a=b", "partition-columns": "", "metadata-columns": "", "on-overwrite": "append",
		"modified-after": "2026-03-04T10:00:00.5Z", "backfill-interval": "0", "trigger-interval": "1500ms", "max-bytes-per-trigger": "1536m",
		"compression": "zstd", "schema-location": "s3://b/p?region=eu-west-1", "bad-records-path": "abfss://c@a.dfs.core.windows.net/bad",
	}
	o, err := Parse(public, Settings{
		"webhook-token": "secret", "queue": "https://a.queue.core.windows.net/q?sig=secret", "pipeline": "other",
		"schema-location":  "s3://b/p?region=eu-west-1&token=secret",
		"bad-records-path": "abfss://c@a.dfs.core.windows.net/bad?sv=1&sig=secret",
	})
	if err != nil || !reflect.DeepEqual(o.Stored(), public) {
		t.Errorf("got %v, %v", o.Stored(), err)
	}
	if stored := Default().Stored(); len(stored) != 0 {
		t.Errorf("the defaults store %v", stored)
	}
	want := []string{`--format was "csv" and is now the default`, `--cast was the default and is now "true"`}
	if got := Changes(Settings{"format": "csv", "sep": ";"}, Settings{"cast": "true", "sep": ";"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestQuantitiesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]int64{"10g": 10 << 30, "10 GB": 10 << 30, "1.5GiB": 3 << 29, "512M": 512 << 20, "100": 100, "7 bytes": 7} {
		if got, err := parseSize(typed); got != want || err != nil {
			t.Errorf("%s: got %d, %v", typed, got, err)
		}
	}
	for typed, want := range map[string]time.Duration{
		"1 day": day, "INTERVAL 2 Weeks": 14 * day, "1h30m": 90 * time.Minute, "1 hour, 30 minutes": 90 * time.Minute,
		"100ms": 100 * time.Millisecond, "0.5s": 500 * time.Millisecond, "off": 0,
	} {
		if got, err := ParseDuration(typed); got != want || err != nil {
			t.Errorf("%s: got %s, %v", typed, got, err)
		}
	}
	for typed, want := range map[string]float64{"1%": 0.01, "0.5 %": 0.005, "0.01": 0.01, "0": 0, "100%": 1} {
		if got, err := parseRate(typed); got != want || err != nil {
			t.Errorf("%s: got %v, %v", typed, got, err)
		}
	}
	for _, typed := range []string{
		"2026-03-04", "2026/03/04", "2026-03-04 00:00", "2026-03-04T00:00:00Z", "2026-03-04T01:00:00+01:00",
		"2026-03-04 00:00:00.000000 UTC+0", "2026-03-03 19:00:00 UTC-5", "2026-03-04 05:30:00 GMT+5:30", "2026-03-04 00:00:00 UTC",
	} {
		if got, err := ParseTime(typed); !got.Equal(time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)) || err != nil {
			t.Errorf("%s: got %s, %v", typed, got, err)
		}
	}
}
