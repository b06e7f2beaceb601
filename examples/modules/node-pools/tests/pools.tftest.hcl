# Run with: kubepool-sandbox run -- terraform test

run "clusters" {
  module {
    source = "./tests/cluster"
  }
}

run "a_malformed_taint_is_refused" {
  command = plan

  variables {
    cluster_id = run.clusters.aks
    pools      = { web = { machine_type = "Standard_D4s_v5", taints = ["no-effect"] } }
  }

  expect_failures = [var.pools]
}

run "a_pinned_spot_pool_on_aks" {
  variables {
    cluster_id = run.clusters.aks
    pools = {
      web   = { machine_type = "Standard_D4s_v5", node_count = 2 }
      batch = { machine_type = "Standard_D8s_v5", version = "1.32", spot = {}, autoscaling = { min = 0, max = 9 }, taints = ["dedicated=batch:NoSchedule"] }
    }
  }

  assert {
    condition     = output.pools.batch.skew == provider::kubepool::skew("aks", "1.33", "1.32")
    error_message = "batch should be one minor behind."
  }
}

run "a_following_spot_pool_on_rosa" {
  variables {
    cluster_id = run.clusters.rosa
    pools      = { batch = { machine_type = "m5.xlarge", spot = { max_price = 0.1 } } }
  }

  assert {
    condition     = output.pools.batch.skew.status == "current" && startswith(output.pools.batch.id, "rosa/test/batch")
    error_message = "batch should follow the ROSA control plane."
  }
}
