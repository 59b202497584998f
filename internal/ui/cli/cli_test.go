package cli

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEveryExampleInTheHelpParses(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	// Each program prints its name and arguments, so that a real shell does the splitting.
	script := "FILES_QUEUE_URL=queue\n"
	for _, program := range []Program{Silt, Notifier, Worker} {
		script += string(program) + `() { printf '%s\t' ` + string(program) + ` "$@"; echo; }` + "\n"
	}
	for _, c := range append(siltCommands(), notifierCommand(), workerCommand()) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script+c.example)
		cmd.Dir = t.TempDir()
		out, err := cmd.Output()
		if err != nil || len(out) == 0 {
			t.Errorf("%s: the examples gave %q, %v", c.use, out, err)
		}
		for line := range strings.Lines(string(out)) {
			words := strings.Split(strings.TrimSuffix(line, "\t\n"), "\t")
			if _, err := Check(Program(words[0]), words[1:], nil); err != nil {
				t.Errorf("%q: %v", words, err)
			}
		}
	}
}

func TestCheckRefusesWhatAContainerShouldNotBeGiven(t *testing.T) {
	args := []string{"in", "t", "--queue=q"}
	for _, c := range []struct {
		args, environ []string
		want          string
	}{
		{args[:2], nil, "--queue is missing"},
		{append(args, "--once"), nil, "--once does not apply to worker"},
		{args, []string{"SILT_UNHEARD_OF=1"}, "SILT_UNHEARD_OF"},
		{args, []string{"SILT_DRY_RUN=true"}, "silt plan"},
	} {
		if _, err := Check(Worker, c.args, c.environ); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestRowsAreCutToTheTerminalOrElseTurned(t *testing.T) {
	newGrid := func() grid {
		return grid{header: []string{"id", "a_rather_long_name", "note"}, rows: [][]string{{"1", "x", strings.Repeat("n", 50)}}}
	}
	if g := newGrid(); !g.fit(40) || !slices.Equal(g.rows[0], []string{"1", "x", strings.Repeat("n", 15) + "…"}) {
		t.Errorf("got %q", g.rows)
	}
	if g := newGrid(); g.fit(30) || len(g.rows[0][2]) != 50 {
		t.Errorf("rows that can't fit must stay whole, to be printed vertically: %q", g.rows)
	}
}
