package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/silt/silt/internal/display"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipeline"
	"github.com/silt/silt/internal/report"
	"github.com/silt/silt/internal/web"
)

const defaultPageAddress = "127.0.0.1:7458"

func uiCommand() command {
	return command{
		use: "ui TABLE", section: looking,
		short: "Serve a read-only page of rows, rescues and schema history",
		long: "Serve a read-only page of a pipeline: rows and rescue rate over time, rescued columns, failed files and the\n" +
			"schema's history. It listens on " + defaultPageAddress + " unless --http says otherwise, and asks for no password.",
		example: "silt ui ./orders\nsilt ui s3://lake/orders --http 127.0.0.1:9090 --show-examples",
		options: append([]options.Group{"http", "show-examples"}, stateOptions...),
		run:     runUI,
	}
}

func runUI(ctx context.Context, in *invocation) error {
	p, err := in.openStored(ctx)
	if err != nil {
		return err
	}
	address := cmp.Or(in.options.Service.HTTP, defaultPageAddress)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --http", err)
	}
	server := &http.Server{Handler: in.page(p, address), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	result := struct {
		URL string `json:"url"`
	}{"http://" + listener.Addr().String() + "/"}
	if err := in.print(result, func(p *display.Printer) { p.Linef("The page is at %s until Ctrl-C.", result.URL) }); err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (in *invocation) page(p *pipeline.Pipeline, address string) http.Handler {
	return web.New(web.Config{
		Reports: func(ctx context.Context) (*report.Pipeline, error) { return currentReports(ctx, p, in.commands) },
		Addr:    address, ShowExamples: in.options.Service.ShowExamples, Log: in.log,
	})
}
