variable "cluster_id" {
  description = "A kubepool_cluster's id, or that of a cluster which something else manages."
  type        = string
}

# With no version, a pool follows the control plane.
resource "kubepool_node_pool" "web" {
  cluster_id   = var.cluster_id
  name         = "web"
  machine_type = "Standard_D4s_v5"
  node_count   = 3
}

# A pinned spot pool. Its generated name lets a replacement come up before the old pool goes.
resource "kubepool_node_pool" "batch" {
  cluster_id           = var.cluster_id
  name_prefix          = "batch"
  machine_type         = "Standard_D8s_v5"
  orchestrator_version = "1.32"
  labels               = { team = "data" }
  taints               = [{ key = "dedicated", value = "batch", effect = "NoSchedule" }]

  autoscaling {
    min_count = 0
    max_count = 20
  }

  spot {
    max_price = 0.05
  }

  lifecycle {
    create_before_destroy = true
  }
}
