# Gives [{ key = "dedicated", value = "batch", effect = "NoSchedule" }].
output "taints" {
  value = [for taint in ["dedicated=batch:NoSchedule"] : provider::kubepool::parse_taint(taint)]
}
