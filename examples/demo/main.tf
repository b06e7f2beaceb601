terraform {
  required_providers {
    kubepool = { source = "terraform.local/kubepool/kubepool" }
  }
}

variable "cluster_version" {
  type    = string
  default = "1.33"
}

variable "spot_price" {
  type    = number
  default = 0.05
}

variable "batch_machine" {
  type    = string
  default = "Standard_D8s_v5"
}

variable "allow_multi_minor_upgrade" {
  type    = bool
  default = false
}

resource "kubepool_cluster" "main" {
  name                      = "prod"
  orchestrator_version      = var.cluster_version
  allow_multi_minor_upgrade = var.allow_multi_minor_upgrade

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

# With no version, a pool follows the control plane.
resource "kubepool_node_pool" "web" {
  cluster_id   = kubepool_cluster.main.id
  name         = "web"
  machine_type = "Standard_D4s_v5"
  node_count   = 3
}

resource "kubepool_node_pool" "batch" {
  cluster_id           = kubepool_cluster.main.id
  name                 = "batch"
  machine_type         = var.batch_machine
  orchestrator_version = "1.32"
  labels               = { team = "data" }
  taints               = [{ key = "dedicated", value = "batch", effect = "NoSchedule" }]

  autoscaling {
    min_count = 0
    max_count = 20
  }

  spot {
    max_price = var.spot_price
  }
}
