package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const traceHeader = "traceparent"

// Span is a piece of work that is being timed. The zero value records nothing.
type Span struct{ span trace.Span }

// Start begins a span. Given the traces that some messages carried, it is the first one's child and links to the others.
func (r *Recorder) Start(ctx context.Context, name string, carried ...string) (context.Context, Span) {
	if r == nil {
		return ctx, Span{}
	}
	var links []trace.Link
	for i, parent := range carried {
		remote := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceHeader: parent})
		if i == 0 {
			ctx = remote
		} else {
			links = append(links, trace.LinkFromContext(remote))
		}
	}
	ctx, span := r.tracer.Start(ctx, "silt."+name, trace.WithLinks(links...))
	return ctx, Span{span}
}

// Carry spells the context's span for a message, and is empty when there is none.
func Carry(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceHeader]
}

// Count notes a figure on the span.
func (s Span) Count(name string, n int64) {
	if s.span != nil {
		s.span.SetAttributes(attribute.Int64("silt."+name, n))
	}
}

// End closes the span, as failed if there is an error.
func (s Span) End(err error) {
	if s.span == nil {
		return
	}
	if err != nil {
		s.span.SetStatus(codes.Error, err.Error())
	}
	s.span.End()
}
