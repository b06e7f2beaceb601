VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PLATFORM := $(shell scripts/platform.sh)
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins
TARGET := $(or $(CARGO_TARGET_DIR),target)

# What is on PATH comes first, and scripts/tools.sh puts the rest here.
export PATH := $(PATH):$(CURDIR)/.tools/bin
export CHECKPOINT_DISABLE := 1

.PHONY: build install fmt lint test conformance soak demo

build:
	scripts/tools.sh protoc
	cargo build --release --locked

# Both CLIs look in this folder with no further configuration.
install: build
	mkdir -p "$(PLUGIN_DIR)/terraform.local/kubepool/kubepool/$(VERSION)/$(PLATFORM)"
	install "$(TARGET)/release/terraform-provider-kubepool" \
		"$(PLUGIN_DIR)/terraform.local/kubepool/kubepool/$(VERSION)/$(PLATFORM)/terraform-provider-kubepool_v$(VERSION)"

fmt:
	scripts/tools.sh terraform
	cargo fmt
	terraform fmt -recursive examples

lint:
	scripts/tools.sh protoc terraform shellcheck actionlint
	cargo fmt --check
	cargo check --locked
	cargo clippy --locked --all-targets -- -D warnings
	terraform fmt -check -recursive examples
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x
	actionlint examples/drift-job/drift.yml .github/workflows/*.yml

# The tests mostly wait for the CLIs, so more of them run at once than there are cores.
TEST_FLAGS ?= --test-threads=4

test:
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver terraform-provider-kubernetes jq unzip
	cargo test --locked -- $(TEST_FLAGS)

# Checks against the services' recordings and specifications, which are not in this repository.
REFERENCE ?= ../shared/reference

conformance:
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver terraform-provider-azurerm unzip
	KUBEPOOL_REFERENCE="$(abspath $(REFERENCE))" cargo test --locked --test conformance -- $(TEST_FLAGS)
	KUBEPOOL_CAPI_CRDS="$(abspath $(REFERENCE))/capi/crds" cargo test --locked --test cli -- $(TEST_FLAGS) capi --skip kubernetes_provider

# The model test at length, for each back end.
STEPS ?= 1000
SEED ?= 1

soak:
	scripts/tools.sh protoc terraform tofu etcd kube-apiserver
	KUBEPOOL_STEPS=$(STEPS) KUBEPOOL_SEED=$(SEED) cargo test --locked --test model -- --nocapture $(TEST_FLAGS)

demo:
	scripts/tools.sh protoc $(or $(CLI),terraform)
	cargo build --locked
	"$(TARGET)/debug/kubepool-sandbox" run -- scripts/demo.sh $(or $(CLI),terraform) "$(abspath $(TARGET))/debug"
