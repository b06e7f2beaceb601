//! Proving an application's identity with a certificate. `azure_identity` would need OpenSSL for
//! this.

use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::digest::{self, digest};
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use serde_json::json;

use crate::backend::{Error, Result};

pub struct Certificate {
    key: RsaKeyPair,
    der: Vec<u8>,
}

impl Certificate {
    pub fn open(bundle: &[u8], password: &str) -> Result<Self> {
        let unusable =
            |why: &str| Error::SignIn(format!("The client certificate cannot be used: {why}."));
        let store =
            KeyStore::from_pkcs12(bundle, password, Pkcs12ImportPolicy::Relaxed).map_err(|_| {
                unusable("it is not a PKCS#12 bundle, or client_certificate_password is wrong")
            })?;
        let (_, chain) = store
            .private_key_chain()
            .ok_or_else(|| unusable("it holds no private key"))?;
        let key = RsaKeyPair::from_pkcs8(chain.key().as_der())
            .map_err(|_| unusable("Entra needs an RSA key"))?;
        let certificate = chain
            .certs()
            .first()
            .ok_or_else(|| unusable("it holds no certificate for its key"))?;

        Ok(Self {
            key,
            der: certificate.as_der().to_vec(),
        })
    }

    /// A short-lived JWT that names this certificate and is signed with its key.
    pub fn assertion(&self, client: &str, token_url: &str) -> Result<String> {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let thumbprint =
            URL_SAFE_NO_PAD.encode(digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &self.der));
        let header = json!({
            "alg": "RS256",
            "typ": "JWT",
            "x5t": thumbprint,
            "x5c": [STANDARD.encode(&self.der)],
        });

        let id = uuid::Uuid::new_v4().to_string();
        let claims = json!({
            "aud": token_url,
            "iss": client,
            "sub": client,
            "jti": id,
            "nbf": now,
            "exp": now + 600,
        });
        let signed = [header, claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");

        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(
                &RSA_PKCS1_SHA256,
                &aws_lc_rs::rand::SystemRandom::new(),
                signed.as_bytes(),
                &mut signature,
            )
            .map_err(|_| Error::SignIn("The client certificate's key cannot sign.".to_owned()))?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
