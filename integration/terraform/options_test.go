package terraform

import (
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/ui/cli"
)

// container holds what the three platforms say alike of a container.
type container struct {
	Command, Args []string
	Env           []variable
}

type variable struct{ Name, Value string }

func (c container) command() harness.Command {
	command := harness.Command{Name: c.Command[0], Args: c.Args}
	for _, v := range c.Env {
		command = command.With(v.Name + "=" + v.Value)
	}
	return command
}

func testOptions(t *testing.T, c cloud, deployed state) {
	for name, program := range map[string]cli.Program{"notifier": cli.Notifier, "worker": cli.Worker} {
		command := c.container(t, deployed, name).command()
		o, err := cli.Check(program, command.Args, command.Env)
		check(t, err)
		for what, right := range map[string]bool{
			"program":       command.Name == name,
			"state":         strings.HasSuffix(o.State.CheckpointLocation, "/state/orders"),
			"queue":         strings.HasSuffix(o.Service.Queue, "files"),
			"notifications": strings.HasSuffix(o.Service.Notifications, "events") == (name == "notifier"),
			"health port":   o.Service.HTTP == ":8080",
			"memory limit":  name == "notifier" || o.Service.MemoryLimit == 1536<<20,
			"options":       o.Schema.InferColumnTypes && o.Schema.Hints == "id BIGINT, amount DECIMAL(12,2)",
			"environment":   o.Service.LogLevel == "debug",
		} {
			if !right {
				t.Errorf("%s: wrong %s from %q and %q", name, what, command.Args, command.Env)
			}
		}
	}
}
