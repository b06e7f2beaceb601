# One cluster on each service that the sandbox emulates.

terraform {
  required_providers {
    kubepool = { source = "terraform.local/kubepool/kubepool" }
  }
}

resource "kubepool_cluster" "aks" {
  name                 = "test"
  orchestrator_version = "1.33"

  aks {
    resource_group_name = "rg"
    location            = "westeurope"
  }

  default_node_pool {
    name = "system"
  }
}

resource "kubepool_cluster" "rosa" {
  name                 = "test"
  orchestrator_version = "4.22"

  rosa {
    region             = "us-east-1"
    aws_account_id     = "111122223333"
    creator_arn        = "arn:aws:iam::111122223333:user/ci"
    subnet_ids         = ["subnet-a"]
    availability_zones = ["us-east-1a"]

    sts {
      role_arn             = "arn:aws:iam::111122223333:role/installer"
      support_role_arn     = "arn:aws:iam::111122223333:role/support"
      worker_role_arn      = "arn:aws:iam::111122223333:role/worker"
      operator_role_prefix = "test"
    }
  }
}

output "aks" {
  value = kubepool_cluster.aks.id
}

output "rosa" {
  value = kubepool_cluster.rosa.id
}
