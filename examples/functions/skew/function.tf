# Gives 2.
output "minors_behind" {
  value = provider::kubepool::skew("aks", "1.34", "1.32").minors_behind
}
