# Copy this beside the configuration of a cluster called kubepool_cluster.main.

data "kubepool_skew" "main" {
  cluster_id = kubepool_cluster.main.id
  depends_on = [kubepool_cluster.main]
}

data "kubepool_nodes" "main" {
  cluster_id = kubepool_cluster.main.id
  depends_on = [kubepool_cluster.main]
}

check "skew" {
  assert {
    condition     = data.kubepool_skew.main.ok && !contains(data.kubepool_skew.main.pools[*].status, "at_limit")
    error_message = "These pools would block the next upgrade: ${join(", ", [for pool in data.kubepool_skew.main.pools : pool.name if !contains(["current", "behind"], coalesce(pool.status, "unknown"))])}."
  }
}

check "nodes" {
  assert {
    condition     = !data.kubepool_nodes.main.drifted
    error_message = "These nodes differ from their pools: ${join(", ", [for node in data.kubepool_nodes.main.nodes : node.name if node.drifted])}."
  }
}
