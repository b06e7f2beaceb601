data "kubepool_cluster" "prod" {
  id = "rosa/prod"
}

output "running_version" {
  value = data.kubepool_cluster.prod.current_orchestrator_version
}
