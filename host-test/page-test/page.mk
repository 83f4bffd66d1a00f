# The report page's targets. The Makefile includes this, so paths are from the repository's root.

PAGE_TEST := host-test/page-test
PAGE_PACKAGES := $(PAGE_TEST)/node_modules/.package-lock.json

.PHONY: test-report lint-page chromium

$(PAGE_PACKAGES): $(PAGE_TEST)/package-lock.json
	cd $(PAGE_TEST) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# Only root on a machine with apt gets one installed. For others, the test says what is missing.
chromium:
	@node $(PAGE_TEST)/chromium.js 2>/dev/null || test "$$(id -u)" != 0 || ! command -v apt-get >/dev/null || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium; }

test-report: command chromium $(PAGE_PACKAGES)
	node --test --test-reporter=spec $(PAGE_TEST)/page.test.js

lint-page: $(PAGE_PACKAGES)
	cd $(PAGE_TEST) && node_modules/.bin/tsc
