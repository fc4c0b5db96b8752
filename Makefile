# Go and make are enough, but for the targets whose description names another program.

MODULE  := github.com/kube-rebalancer/rebalancer
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-g$$(git describe --always --dirty 2>/dev/null))
LDFLAGS  = -X $(MODULE)/pkg/internal/version.stamp=$(VERSION)

IMG             ?= kube-rebalancer:dev
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64
PLATFORMS       ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DOWNLOAD_URL    ?= file://$(CURDIR)/dist
CONTAINER_TOOL  ?= docker
KUBECTL         ?= kubectl

TOOLS := bin/tools
CHART := manifests/chart
CRDS  := pkg/apis/v1alpha1/crds

# One set of build flags everywhere: each other set compiles Kubernetes again.
export CGO_ENABLED := 0
# The end-to-end tests run binaries that the test cache knows nothing about, hence -count=1.
GO_TEST := go test -vet=off -count=1

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.PHONY: help build demo generate manifests verify lint test race test-1.34 test-usage bench soak dist clean \
	image docker-build docker-push docker-buildx install uninstall deploy undeploy run

help: ## List the targets.
	@awk -F ':.*## ' '/^##@/ {print "\n" substr($$0, 5)} /^[a-z0-9.-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

##@ Build and try

build: ## Build the binaries into bin/.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

demo: ## Rebalance a cluster in a local sandbox. Options: SCENARIO=spot|outage|usage|gpu|upgrade|pack|whatif, DUMP=file, LINE=percent, KEEP=1.
	@echo 'Compiling the demo, with the Kubernetes scheduler and clients. The first time, that takes minutes.'
	@go build -o bin/sandbox/demo ./test/demo
	@exec bin/sandbox/demo $(if $(SCENARIO),-scenario '$(SCENARIO)') $(if $(DUMP),-dump '$(DUMP)') $(if $(LINE),-line '$(LINE)') $(if $(KEEP),-keep)

dist: $(TOOLS)/helm ## Build release archives, the chart, checksums and a krew manifest into dist/.
	hack/dist.sh '$(VERSION)' '$(LDFLAGS)' '$(DOWNLOAD_URL)' $(PLATFORMS)

clean: ## Remove bin/ and dist/.
	rm -rf bin dist

##@ Develop

generate: $(TOOLS)/controller-gen ## Generate deep-copy functions and CRDs from pkg/apis.
	$(TOOLS)/controller-gen object crd paths=./pkg/apis/... output:crd:dir=$(CRDS)

manifests: generate $(TOOLS)/helm ## Refresh the chart's copied files and schema, and render manifests/install.yaml from it.
	rm -rf $(CHART)/files && mkdir -p $(CHART)/files/crds
	cp $(CRDS)/*.yaml $(CHART)/files/crds/
	cp pkg/profile/default.yaml $(CHART)/files/scheduler.yaml
	cp manifests/monitoring/alerts.yaml $(CHART)/files/
	go run ./hack/chartschema > $(CHART)/values.schema.json
	rendered=$$($(TOOLS)/helm template rebalancer $(CHART) --namespace kube-system --no-hooks --set crds.keep=false) && \
		printf '%s\n' '# Generated from $(CHART) by `make manifests`. Do not edit.' "$$rendered" > manifests/install.yaml

generated = find pkg/apis manifests -type f -exec cksum {} + | sort -k 3

verify: ## Fail if a generated file was stale, or a Go file is not formatted.
	@mkdir -p bin && $(generated) > bin/generated.sums
	$(MAKE) manifests
	@$(generated) | diff bin/generated.sums - || { echo 'These files were stale. They are current now: commit them.'; exit 1; }
	@! gofmt -l cmd hack pkg test | grep . || { echo 'Run gofmt -w on these files.'; exit 1; }

lint: $(TOOLS)/golangci-lint $(TOOLS)/helm ## Run go vet, golangci-lint and helm lint.
	go vet ./...
	$(TOOLS)/golangci-lint run
	cd hack/image && go vet . && ../../$(TOOLS)/golangci-lint run
	cd hack/monitoring && go vet . && ../../$(TOOLS)/golangci-lint run
	$(TOOLS)/helm lint --strict --kube-version 1.34.0 $(CHART)

test: $(TOOLS)/helm $(TOOLS)/kubectl ## Run the unit and end-to-end tests.
	$(GO_TEST) -timeout 30m ./...
	cd hack/image && $(GO_TEST) .
	cd hack/monitoring && $(GO_TEST) .

race: ## Test the controllers and plugins under the race detector. Needs a C compiler, and compiles Kubernetes again.
	CGO_ENABLED=1 $(GO_TEST) -race -timeout 30m ./pkg/controller/... ./pkg/plugins/... ./pkg/fallback/internal/controller

test-1.34: $(TOOLS)/kubernetes-1.34/bin/kube-apiserver ## Run the end-to-end tests against a 1.34 API server and kube-scheduler. Needs micromamba.
	SANDBOX_APISERVER=$(abspath $<) SANDBOX_SCHEDULER=$(abspath $(<D))/kube-scheduler SANDBOX_APISERVER_VERSION=1.34 \
		$(GO_TEST) -timeout 30m $(TEST_FLAGS) ./test/e2e

test-usage: $(TOOLS)/metrics-server $(TOOLS)/helm ## Run the end-to-end tests of measured use against a real metrics-server.
	SANDBOX_METRICS_SERVER=$(abspath $<) $(GO_TEST) -timeout 30m -run ByUse $(TEST_FLAGS) ./test/e2e

bench: ## Run the benchmarks.
	$(GO_TEST) -timeout 2h -run '^$$' -bench . -p 1 ./test/bench/... ./pkg/controller/meter ./pkg/controller/surge

soak: ## Run the fault suite at length.
	SOAK=1 $(GO_TEST) -timeout 3h -v ./test/faults

##@ Image

image: ## Build IMG for amd64 and arm64 with Go alone, and push it. ARCHIVE=file writes it there instead.
	go -C hack/image build -o '$(abspath $(TOOLS))/image' .
	$(TOOLS)/image -tag '$(IMG)' -archive '$(ARCHIVE)' -platforms '$(IMAGE_PLATFORMS)' -ldflags '$(LDFLAGS)' $(IMAGE_FLAGS)

##@ Image from the Dockerfile (needs docker, or CONTAINER_TOOL=podman)

docker-build: ## Build the image IMG for this machine.
	$(CONTAINER_TOOL) build --build-arg VERSION='$(VERSION)' --tag '$(IMG)' .

docker-push: ## Push the image IMG.
	$(CONTAINER_TOOL) push '$(IMG)'

docker-buildx: ## Build and push IMG for amd64 and arm64. Needs docker buildx.
	docker buildx build --push --platform '$(IMAGE_PLATFORMS)' --build-arg VERSION='$(VERSION)' --tag '$(IMG)' .

##@ The cluster of your current kubeconfig (needs kubectl)

# The evictor undoes what a request or a move has done to nodes and pods when that is deleted, so those go first.
# The annotation keeps it from putting back the requests of the chart's values.
define delete-requests
crd=$$($(KUBECTL) get crd rebalancerequests.kore.boring.io --ignore-not-found -o name) && \
	{ [ -z "$$crd" ] || { $(KUBECTL) annotate rebalancerequests.kore.boring.io --all --overwrite kore.boring.io/withdrawn=true && \
	$(KUBECTL) delete rebalancerequests.kore.boring.io,podmoves.kore.boring.io --all --all-namespaces --timeout=2m; }; }
endef

# Without our scheduler, the new pods of such a workload would stay Pending.
naming = $(KUBECTL) get $(1) --all-namespaces -o \
	jsonpath='{range .items[?(@.spec.$(2).schedulerName=="rebalance-scheduler")]}{.kind} {.metadata.namespace}/{.metadata.name}{"\n"}{end}'
define refuse-if-scheduler-is-named
named=$$($(call naming,deployments$(comma)statefulsets$(comma)daemonsets,template.spec) && $(call naming,cronjobs,jobTemplate.spec.template.spec)) && \
	{ [ -z "$$named" ] || { printf '%s\n' 'These name our scheduler. Remove their schedulerName, or add FORCE=1:' "$$named"; exit 1; }; }
endef
comma := ,

install: ## Install the CRDs.
	$(KUBECTL) apply -f $(CHART)/files/crds

uninstall: ## Delete all requests, and then the CRDs.
	$(delete-requests)
	$(KUBECTL) delete --ignore-not-found -f $(CHART)/files/crds

deploy: ## Install everything into kube-system, with the image IMG.
	sed 's|kube-rebalancer:dev|$(IMG)|' manifests/install.yaml | $(KUBECTL) apply -f -

undeploy: ## Delete all requests, and then everything that deploy installed. FORCE=1 does so even if workloads name our scheduler.
	$(if $(FORCE),,@$(refuse-if-scheduler-is-named))
	$(delete-requests)
	$(KUBECTL) delete --ignore-not-found -f manifests/install.yaml

run: ## Run the evictor on this machine, with further flags in ARGS.
	go run -ldflags '$(LDFLAGS)' ./cmd/rebalance-evictor --leader-elect=false \
		--metrics-bind-address=0 --health-probe-bind-address=127.0.0.1:8081 $(ARGS)

# Tools are built on demand from modules of their own, so that they add nothing to go.mod.

$(TOOLS)/controller-gen: PACKAGE := sigs.k8s.io/controller-tools/cmd/controller-gen
$(TOOLS)/helm: PACKAGE := helm.sh/helm/v4/cmd/helm
$(TOOLS)/kubectl: PACKAGE := ./kubectl
$(TOOLS)/controller-gen $(TOOLS)/helm $(TOOLS)/kubectl: hack/tools/go.mod
	go -C hack/tools build -o '$(abspath $@)' $(PACKAGE)
	@touch $@

$(TOOLS)/golangci-lint: hack/lint/go.mod
	go -C hack/lint build -o '$(abspath $@)' github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

$(TOOLS)/metrics-server: hack/metrics-server/go.mod
	go -C hack/metrics-server build -o '$(abspath $@)' sigs.k8s.io/metrics-server/cmd/metrics-server
	@touch $@

$(TOOLS)/kubernetes-1.34/bin/kube-apiserver:
	micromamba create --yes --prefix '$(abspath $(TOOLS))/kubernetes-1.34' --override-channels --channel conda-forge 'kubernetes-server=1.34'
