# Raise cluster_version and apply once: the control plane goes first, then the canary, then the other regular pools
# two at a time, and spot last. A failure stops every stage after it.

terraform {
  required_providers {
    kubepool = { source = "terraform.local/kubepool/kubepool" }
  }
}

provider "kubepool" {
  max_parallel_upgrades = 2
}

variable "cluster_version" {
  type    = string
  default = "1.33"
}

resource "kubepool_cluster" "main" {
  name                 = "main"
  orchestrator_version = var.cluster_version

  aks {
    resource_group_name = "rg"
    location            = "westeurope"
  }

  default_node_pool {
    name         = "system"
    machine_type = "Standard_D4s_v5"
    node_count   = 2
  }
}

# No pool has a version, so each follows the control plane, and depends_on gives the order.
resource "kubepool_node_pool" "canary" {
  cluster_id   = kubepool_cluster.main.id
  name_prefix  = "canary"
  machine_type = "Standard_D4s_v5"
  node_count   = 1

  lifecycle {
    create_before_destroy = true
  }
}

resource "kubepool_node_pool" "regular" {
  for_each   = toset(["web", "api"])
  depends_on = [kubepool_node_pool.canary]

  cluster_id   = kubepool_cluster.main.id
  name_prefix  = each.key
  machine_type = "Standard_D4s_v5"
  node_count   = 3

  lifecycle {
    create_before_destroy = true
  }
}

# create_before_destroy spreads to every pool that this one depends on, so they all need name_prefix.
resource "kubepool_node_pool" "spot" {
  depends_on = [kubepool_node_pool.regular]

  cluster_id   = kubepool_cluster.main.id
  name_prefix  = "spot"
  machine_type = "Standard_D8s_v5"

  autoscaling {
    min_count = 0
    max_count = 10
  }

  spot {}

  lifecycle {
    create_before_destroy = true
  }
}
