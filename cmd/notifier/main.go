// Command notifier finds a source's new files and publishes them to a queue for workers.
package main

import (
	"os"

	"github.com/silt/silt/internal/ui/cli"
)

func main() { os.Exit(cli.Main(cli.Notifier)) }
