# The Collector's targets. The Makefile includes this, so paths are from the repository's root.

# One set of flags for building, vetting and testing, so that nothing is compiled twice. They are
# what the Builder uses for manifest.yaml.
GO_ENV := CGO_ENABLED=0 GOFLAGS='-buildvcs=false -trimpath -tags=grpcnotrace,disable_grpc_modules'
GO := $(GO_ENV) go
GO_TEST := $(GO) test -vet=off -count=1
BUILDER := $(GO) run go.opentelemetry.io/collector/cmd/builder@v0.165.0

COLLECTOR_SOURCES := collector/manifest.yaml collector/go.mod \
	$(shell find collector -name '*.go' ! -name '*_test.go')

.PHONY: collector demo-collector test-collector lint-go bench-collector soak

collector: dist/otelcol-runfold

dist/otelcol-runfold: $(COLLECTOR_SOURCES)
	mkdir -p dist
	$(BUILDER) --config collector/manifest.yaml
	mv dist/collector/otelcol-runfold $@
	touch $@

# For the tests alone: the manifest extended with the load-balancing exporter, at the nearest release
# that could be had. In production the stock contrib or Kubernetes Collector stands in front.
BALANCER := github.com/open-telemetry/opentelemetry-collector-contrib/exporter/loadbalancingexporter v0.164.1

dist/otelcol-balancer: collector/manifest.yaml
	mkdir -p dist
	awk '{ sub("dist/collector", "dist/balancer"); print } /^exporters:/ { print "  - gomod: $(BALANCER)" }' $< > dist/balancer.yaml
	$(BUILDER) --config dist/balancer.yaml
	mv dist/balancer/otelcol-runfold $@
	touch $@

demo-collector: command collector
	examples/collector/demo

test-collector: command collector dist/otelcol-balancer
	cd collector && $(GO_TEST) ./...
	cd e2e && $(GO_TEST) -parallel 4 ./harness ./collector

lint-go:
	@unformatted=$$(gofmt -l collector e2e); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	cd collector && $(GO) vet ./...
	cd e2e && $(GO) vet ./...

bench-collector: command collector
	cd e2e && $(GO_TEST) ./collector -run '^$$' -bench '^BenchmarkAgainstStock$$' -benchtime 1x -v

soak: command collector
	cd e2e && $(GO_TEST) ./collector -run '^$$' -bench '^BenchmarkSoak$$' -benchtime 1x -v
