//go:build jvm

package oracle

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/silt/silt/internal/testkit/tools"
)

// Datum is a value on its way to or from Spark: nil, a string for a scalar, or a slice. A struct is a slice of its fields.
// An array or a map is a slice of entries, each a slice with an element, or with a key and a value.
// A date or a timestamp is the number that it is stored as, and binary is in hex.
type Datum = any

// Exam asks Spark for the values of expressions over some rows.
type Exam struct {
	// Columns is in DDL, and Zone is the session's time zone.
	Columns, Zone string
	Rows          []Datum
	Questions     []Question
	// Compile has Spark generate code for each expression, which takes much longer than interpreting it.
	Compile bool
}

// Question is an expression, and the rows on which its value is too large to ask for.
type Question struct {
	Text string
	Skip []int
}

// Answer is what Spark makes of an expression.
type Answer struct {
	// Refusal is the message of Spark's parser or analyzer. If there is none, Type has the result's type as JSON.
	Refusal, Type string
	// ConstantFails is set if a part of the expression that reads no column raises an error.
	ConstantFails bool
	Rows          []struct {
		Value Datum
		// Error is the class of the row's error, or the Java exception if it has no class.
		Error string
		// Excuse is set if the row meets one of the differences that docs/expressions.md lists.
		Excuse string
	}
}

// SparkAnswers has one JVM take some exams, side by side. It works in a folder that the caller gives it.
func SparkAnswers(t tools.T, dir string, exams []Exam) (answers [][]Answer) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
	}
	jars := tools.Path(".tools", "spark", "pyspark", "jars")
	if _, err := os.Stat(jars); err != nil {
		tools.Missing(t, err)
	}
	request, err := json.Marshal(exams)
	check(err)
	check(os.WriteFile(filepath.Join(dir, "exams.json"), request, 0o644))
	// Most of the options only save time: many rows throw, and the JVM's life is short.
	java := exec.CommandContext(context.Background(), tools.Require(t, "java"), "-cp", filepath.Join(jars, "*"),
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/sun.util.calendar=ALL-UNNAMED",
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-StackTraceInThrowable", "-Xms1g", "-Xmx3g",
		"-XX:MetaspaceSize=512m", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		tools.Path("internal", "testkit", "oracle", "Expressions.java"), "exams.json", "answers.json")
	java.Dir, java.Env = dir, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost", "LC_ALL=C.UTF-8")
	if output, err := java.CombinedOutput(); err != nil {
		t.Fatalf("Spark: %v\n%s", err, output)
	}
	reply, err := os.ReadFile(filepath.Join(dir, "answers.json"))
	check(err)
	check(json.Unmarshal(reply, &answers))
	return answers
}
