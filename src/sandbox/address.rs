//! Where a running sandbox is, and the kubeconfigs that lead there.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::identity::{AKS_AUDIENCE, Tokens};

pub struct SandboxAddress {
    pub origin: String,
    /// In PEM.
    pub certificate: String,
}

impl SandboxAddress {
    /// With Entra, the kubeconfig names the kubelogin plugin and holds no credential.
    pub fn kubeconfig(&self, tokens: &mut Tokens, key: &str, uses_entra: bool) -> String {
        let server = format!("{}/kubernetes/{}", self.origin, URL_SAFE_NO_PAD.encode(key));
        let authority = STANDARD.encode(&self.certificate);
        let user = if uses_entra {
            format!(
                "exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: kubelogin
      args: [get-token, --environment, AzurePublicCloud, --server-id, {AKS_AUDIENCE}, \
             --login, devicecode]"
            )
        } else {
            format!("token: {}", tokens.issue(key, 24 * 3600))
        };

        format!(
            "apiVersion: v1
kind: Config
current-context: sandbox
clusters:
- name: sandbox
  cluster:
    server: {server}
    certificate-authority-data: {authority}
contexts:
- name: sandbox
  context:
    cluster: sandbox
    user: clusterUser
users:
- name: clusterUser
  user:
    {user}
"
        )
    }
}
