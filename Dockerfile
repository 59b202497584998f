FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# .dockerignore lets only the source through.
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/silt/silt/internal/ui/cli.version=$VERSION" -o /out/ ./cmd/...

# Alpine brings the root certificates, and the wget that health checks on ECS and Compose need.
FROM alpine:3.22
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
CMD ["silt", "--help"]
