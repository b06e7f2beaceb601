data "kubepool_node_pool" "batch" {
  id = "rosa/prod/batch"
}

output "nodes_now" {
  value = data.kubepool_node_pool.batch.node_count
}
