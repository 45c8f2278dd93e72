# One static binary. Only the race detector needs cgo.
export CGO_ENABLED = 0

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null)
TOOLS    := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/swarm-dev
GOLANGCI := 2.12.2
LINTER   := $(TOOLS)/golangci-lint-$(GOLANGCI)/bin/golangci-lint
VENV     := $(TOOLS)/python-$(firstword $(shell cksum requirements-dev.txt))

# What `make dist` builds. Without -trimpath it shares its build cache with `make build`.
ARCHES     ?= amd64 arm64
DIST_FLAGS ?= -trimpath

# The model of `make test-model`, and the tasks of `make eval`.
MODEL ?= SmolLM2-135M-Instruct
TASKS ?= eval/tasks eval/reviews

# $(call tagged,TAG,FLAGS) runs only the tests in the files that carry a build tag.
tagged = scripts/test-tagged $(1) -vet=off -timeout 60m $(2)

# The checks share one set of compiler flags, and so their build cache. Generated code would take
# much of their time, so the model makers' SDKs are not optimised and the pointers of SQLite's
# translated C are not checked. The race detector has to see both: it relies on their atomics.
lint test test-full chaos: export override GOFLAGS += -gcflags=all=-dwarf=false \
	'-gcflags=modernc.org/...=-dwarf=false -d=checkptr=0' \
	$(foreach maker,anthropics openai,'-gcflags=github.com/$(maker)/...=-dwarf=false -N -l')

.PHONY: build chaos demo test test-full test-model eval lint bench dist check-deploy

build:
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/swarm ./cmd/swarm

# Without inlining it compiles in about three quarters of the time. `make build` makes the binary to deploy.
demo: export override GOFLAGS += '-gcflags=all=-dwarf=false -l'
demo:
	@scripts/install-packages run
	@echo "Compiling Swarm. The first time, that takes about two minutes on 2 cores, after the downloads."
	@$(MAKE) --no-print-directory build
	@if [ -t 1 ]; then bin/swarm demo; else bin/swarm demo --once; fi

# go vet runs in lint.
test:
	@scripts/install-packages test
	/usr/bin/python3 -B -m unittest discover -s sandbox/python
	CGO_ENABLED=1 go test -race -vet=off -timeout 50m ./...

test-full:
	@scripts/install-packages full
	$(call tagged,full)

# make chaos SEED=7 injects another schedule of faults. The processes' log is kept in bin/_artifacts.
SEED ?= 1
chaos:
	@scripts/install-packages full
	@mkdir -p bin
	go test -tags chaos -vet=off -count 1 -timeout 60m -v -artifacts -outputdir $(CURDIR)/bin ./e2e/chaos -run TestLongCampaign -seed $(SEED)

test-model: export LLAMA_SERVER = $(TOOLS)/models/llama/bin/llama-server
test-model: export LLAMA_MODEL = $(TOOLS)/models/$(MODEL).gguf
test-model:
	@scripts/install-packages test
	@scripts/fetch-model $(TOOLS)/models $(MODEL)
	$(call tagged,livemodel,-count 1 -v)

eval: build
	@scripts/install-packages run
	go run ./eval $(TASKS)

# The linter finds cached results by content but remembers the paths they came from. Another
# checkout's results would be matched against that checkout's nolint comments, or fail without them.
lint: export GOLANGCI_LINT_CACHE = $(TOOLS)/lint-cache$(CURDIR)
lint: $(LINTER) $(VENV)/bin/mypy
	go vet ./...
	go run ./scripts/apicheck
	$(LINTER) run
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# conda-forge's build saves minutes of compiling.
$(LINTER):
	micromamba create -qy -p $(dir $(@D)) -c conda-forge golangci-lint=$(GOLANGCI) 2>/dev/null || \
		GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI)

$(VENV)/bin/mypy:
	@scripts/install-packages lint
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q -r requirements-dev.txt

bench: build
	@scripts/install-packages run
	go test -tags bench -run '^$$' -bench . -benchtime 3x -timeout 60m -v ./bench
	go test -tags bench -run '^$$' -bench 'CallTool|Intake' -p 1 ./sandbox ./webhook

dist:
	GOFLAGS='$(GOFLAGS) $(DIST_FLAGS)' scripts/dist $(VERSION) $(ARCHES)

check-deploy:
	@scripts/install-packages deploy
	scripts/check-deploy
