ephemeral "kubepool_cluster_credentials" "prod" {
  cluster_id = "capi/clusters/prod"
}

provider "kubernetes" {
  host                   = ephemeral.kubepool_cluster_credentials.prod.host
  cluster_ca_certificate = ephemeral.kubepool_cluster_credentials.prod.cluster_ca_certificate
  client_certificate     = ephemeral.kubepool_cluster_credentials.prod.client_certificate
  client_key             = ephemeral.kubepool_cluster_credentials.prod.client_key
  token                  = ephemeral.kubepool_cluster_credentials.prod.token
}
