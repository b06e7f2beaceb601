# Gives "1.33".
output "minor" {
  value = provider::kubepool::parse_version("v1.33.5").major_minor
}
