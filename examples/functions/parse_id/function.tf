# Gives "web".
output "pool_name" {
  value = provider::kubepool::parse_id("capi/clusters/prod/web").pool_name
}
