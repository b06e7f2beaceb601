# Copy this to .github/workflows/, and drift.sh and checks.tf beside your configuration.
name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  drift:
    runs-on: ubuntu-latest
    env:
      ARM_USE_OIDC: "true"
      ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
      ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
      ARM_SUBSCRIPTION_ID: ${{ vars.ARM_SUBSCRIPTION_ID }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper hides exit code 2.
          terraform_wrapper: false
      # Until kubepool is in a registry, keep its zip in terraform.d/plugins/terraform.local/kubepool/kubepool/.
      - run: terraform init -input=false
      - run: ./drift.sh >> "$GITHUB_STEP_SUMMARY"
