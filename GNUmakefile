VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PLATFORM := $(shell scripts/platform.sh)
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins
TARGET := $(or $(CARGO_TARGET_DIR),target)

# scripts/tools.sh puts here what PATH lacks, or has too old. macOS's make ignores this when it runs a program
# itself, so recipes start those through env.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
export CHECKPOINT_DISABLE := 1

.PHONY: build debug install dist cross fmt generate golden lint test conformance managers controllers testacc soak bench demo

build:
	scripts/tools.sh protoc
	cargo build --release --locked

DEBUG := $(abspath $(TARGET))/debug

debug:
	scripts/tools.sh protoc
	cargo build --locked $(DEBUG_FLAGS)

# Both CLIs look in this folder with no further configuration.
install: build
	mkdir -p "$(PLUGIN_DIR)/terraform.local/kubepool/kubepool/$(VERSION)/$(PLATFORM)"
	install "$(TARGET)/release/terraform-provider-kubepool" \
		"$(PLUGIN_DIR)/terraform.local/kubepool/kubepool/$(VERSION)/$(PLATFORM)/terraform-provider-kubepool_v$(VERSION)"

dist: build
	scripts/tools.sh zip
	scripts/dist.sh "$(TARGET)/release"

# TARGETS keeps it to some Rust targets.
cross:
	scripts/tools.sh protoc zig cargo-zigbuild
	scripts/cross.sh $(TARGETS)

generate: DEBUG_FLAGS = --bins --examples
generate: debug
	scripts/tools.sh terraform jq
	scripts/generate-docs.sh "$(DEBUG)"

fmt:
	scripts/tools.sh terraform
	cargo fmt
	env terraform fmt -recursive examples benches

lint:
	scripts/tools.sh protoc terraform shellcheck actionlint cargo-deny
	cargo fmt --check
	cargo check --locked
	cargo clippy --locked --all-targets --test conformance --test controllers --test acceptance -- -D warnings
	cargo deny --locked check --hide-inclusion-graph -D warnings licenses bans sources
	env terraform fmt -check -recursive examples benches
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x
	env actionlint examples/drift-job/drift.yml .github/workflows/*.yml

# The tests mostly wait for the CLIs, so more of them run at once than there are cores.
TEST_FLAGS ?= --test-threads=4

test:
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver terraform-provider-kubernetes jq zip unzip
	cargo test --locked -- $(TEST_FLAGS)
	scripts/generate-docs.sh "$(DEBUG)" --check
	scripts/check-tools.sh
	scripts/check-examples.sh "$(DEBUG)"
	scripts/check-dist.sh "$(DEBUG)"
	scripts/check-testacc.sh "$(DEBUG)" $(TEST_FLAGS)

# Writes the plans in tests/golden anew.
golden:
	scripts/tools.sh protoc terraform etcd kube-apiserver
	KUBEPOOL_WRITE_GOLDEN=1 cargo test --locked --test cli -- golden_plans

# Checks against the services' recordings and specifications, which are not in this repository.
REFERENCE ?= ../shared/reference
# These scenarios are about faults and the order of events, and `make test` runs them. The upstream CRDs get the rest.
CRD_SKIPS ?= failures:: outside_changes:: wrong_plans:: losses::claims losses::namesakes losses::proof::a_trial_that_fails losses::signals losses::unknowns losses::unordered losses::upgrades

conformance:
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver terraform-provider-azurerm terraform-provider-aws terraform-provider-google az unzip
	KUBEPOOL_REFERENCE="$(abspath $(REFERENCE))" cargo test --locked --test conformance -- $(TEST_FLAGS)
	KUBEPOOL_CAPI_CRDS="$(abspath $(REFERENCE))/capi/crds" cargo test --locked --test cli -- $(TEST_FLAGS) capi $(addprefix --skip ,kubernetes_provider $(CRD_SKIPS))

# Lints and builds the Go program that starts Cluster API's own reconcilers and webhooks.
managers:
	scripts/controllers.sh lint
	scripts/controllers.sh build

# Against that program. It needs Go, and Linux with user namespaces.
# The shared scenarios that are skipped here run under soak.
controllers: TEST_FLAGS = --test-threads=12 --skip suite::lifecycle --skip suite::plan_consistency --skip suite::pools
controllers: managers
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver kube-controller-manager
	scripts/controllers.sh --test controllers -- $(TEST_FLAGS)

# Makes real clusters with your credentials. docs/guides/first-run.md has the settings.
# Without TF_ACC=1 only the smoke journey starts, which then says what it would create, and stops.
# The suite follows the journey only if it is given its three versions.
# The tests are not run by cargo, which would end at a signal and leave their clean-up behind the prompt, or never begun.
testacc: TEST_FLAGS = $(if $(word 3,$(KUBEPOOL_ACC_VERSIONS)),--test-threads=1,smoke)
testacc:
	scripts/tools.sh protoc $(if $(filter 1,$(TF_ACC)),$(or $(CLI),terraform))
	@built=$$(cargo test --locked --test acceptance --no-run --message-format=json-render-diagnostics) && \
		exec "$$(printf '%s\n' "$$built" | sed -n 's/.*"executable":"\([^"]*acceptance-[^"/]*\)".*/\1/p')" \
		$(if $(filter 1,$(TF_ACC)),$(TEST_FLAGS),--quiet --exact smoke::journey)

# The model test at length, for each back end. Then, on Cluster API's own reconcilers, a shorter walk and every shared scenario.
STEPS ?= 1000
REAL_STEPS ?= 100
SEED ?= 1

# Both of these drive the provider that users get, which has none of the tests' features.
soak bench: export KUBEPOOL_TEST_PROVIDER ?= $(abspath $(TARGET))/release/terraform-provider-kubepool

soak: build
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver kube-controller-manager
	KUBEPOOL_STEPS=$(STEPS) KUBEPOOL_SEED=$(SEED) cargo test --locked --test model -- --nocapture $(TEST_FLAGS)
	KUBEPOOL_STEPS=$(REAL_STEPS) KUBEPOOL_SEED=$(SEED) scripts/controllers.sh --test model -- --nocapture capi
	scripts/controllers.sh --test controllers -- --test-threads=8 suite::

# ONLY keeps it to some of its parts: aks, eks, gke, nodes and reaction.
bench: build
	scripts/tools.sh protoc terraform terraform-provider-azurerm terraform-provider-aws terraform-provider-google etcd kube-apiserver
	cargo bench --locked --profile dev --bench fleet -- $(ONLY)

CLOUD ?= aks
SIGN_IN_eks := --sign-in aws
SIGN_IN_gke := --sign-in google

demo: debug
	ANY_VERSION=1 scripts/tools.sh $(or $(CLI),terraform)
	"$(DEBUG)/kubepool-sandbox" run $(SIGN_IN_$(CLOUD)) -- scripts/demo.sh $(or $(CLI),terraform) "$(DEBUG)" $(CLOUD)
