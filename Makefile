# demo, test, build and install need only Go, gcc and make.

GO ?= go
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^const Release = "\(.*\)"/\1/p' internal/base/version/version.go)
GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT := .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
PROFILE := cmd/rocelab/default.pgo
C_SOURCES = $(shell find . -name '*.[ch]' -not -path './.*' -not -path './dist/*')
CONCURRENT_PACKAGES = $(wildcard ./internal/live ./internal/analysis/results ./internal/study/sweep ./lab ./loader ./netns-lab)

# sudo's PATH lacks the folder that Go's own installer uses.
export PATH := $(PATH):/usr/local/go/bin
# Under sudo, git refuses to read another user's checkout. The version then has no commit.
# The tag leaves out a Markdown parser that would only slow every start.
BUILD_FLAGS = -tags urfave_cli_no_docs -pgo=$(PROFILE) $(shell git status >/dev/null 2>&1 || echo -buildvcs=false)
DIST_FLAGS = -trimpath -ldflags=-s

.PHONY: build demo test race install uninstall generate profile lint bench soak dist clean

build:
	$(GO) build $(BUILD_FLAGS) -o bin/ ./cmd/...

demo: build
	@examples/demo.sh bin/rocelab

test:
	$(GO) test -timeout 30m ./...

race:
	$(GO) test -race -short $(CONCURRENT_PACKAGES)
	$(GO) test -race -run "AnyNumberOfWorkers|Crew" ./internal/sim/engine ./internal/sim/fabric

install: build
	packaging/install.sh bin "$(DESTDIR)$(PREFIX)"

uninstall:
	packaging/install.sh --remove "$(DESTDIR)$(PREFIX)"

# Needs clang and libbpf's headers.
generate:
	$(GO) generate ./...

# The compiler inlines by this profile. One that is out of date costs a little speed, and changes no result.
profile:
	$(GO) test -trimpath -run '^$$' -bench Systems -benchtime 2x -o /dev/null -cpuprofile $(PROFILE) ./internal/sim/engine

# Needs clang-format and shellcheck.
lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l $$($(GO) list -f '{{.Dir}}' ./...)); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(GO) vet ./...
	GOLANGCI_LINT_CACHE="$(abspath .cache/lint)" $< run ./...
	clang-format --dry-run --Werror $(C_SOURCES)
	shellcheck .ci/run $$(git ls-files '*.sh')

# conda-forge's build saves the minutes that compiling it takes.
$(GOLANGCI_LINT):
	micromamba create -q -y -p "$(abspath $(@D)/..)" -c conda-forge --no-deps golangci-lint=$(GOLANGCI_LINT_VERSION) 2>/dev/null || \
		GOBIN="$(abspath $(@D))" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

# One package at a time, so that they do not disturb each other. The kernel datapaths need root.
bench:
	$(GO) test -p 1 -run '^$$' -bench . -timeout 1h ./...

soak:
	ROCELAB_SOAK=1 $(GO) test -p 1 -count 1 -run Soak -timeout 6h -v ./...

dist:
	$(GO) build $(BUILD_FLAGS) $(DIST_FLAGS) -o dist/bin/ ./cmd/...
	packaging/dist.sh dist/bin "$(VERSION)" "$$($(GO) env GOARCH)" dist

clean:
	rm -rf bin dist
