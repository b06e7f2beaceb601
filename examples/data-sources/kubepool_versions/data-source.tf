data "kubepool_versions" "westeurope" {
  version_prefix = "1.33"

  aks {
    location = "westeurope"
  }
}

output "newest_patch" {
  value = data.kubepool_versions.westeurope.latest
}
