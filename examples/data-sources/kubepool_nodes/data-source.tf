data "kubepool_nodes" "web" {
  cluster_id = "capi/clusters/prod"
  node_pool  = "web"
}

output "drifted_nodes" {
  value = [for node in data.kubepool_nodes.web.nodes : node.name if node.drifted]
}
