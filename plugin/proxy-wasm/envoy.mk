# The Envoy filter's targets. The Makefile includes this, so paths are from the repository's root.
# GO_TEST is in collector/collector.mk.

.PHONY: envoy-binary test-envoy bench-envoy

envoy-binary:
	e2e/envoy/install-envoy

test-envoy: build envoy-binary
	cd e2e && $(GO_TEST) -parallel 3 ./envoy

bench-envoy: build envoy-binary
	cd e2e && $(GO_TEST) ./envoy -run '^$$' -bench '^BenchmarkWithAndWithoutTheFilter$$' -benchtime 1x -v
