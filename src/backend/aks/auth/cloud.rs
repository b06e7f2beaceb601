//! Which Azure: where to sign in, and where ARM is.

use serde_json::Value as Json;

use crate::backend::http::{Http, Request, Url, secure_url};
use crate::backend::wire::text_at;
use crate::backend::{Error, Op, Result};
use crate::model::Tree;

#[derive(Debug, PartialEq)]
pub struct Cloud {
    pub login: Url,
    pub arm: Url,
}

impl Cloud {
    pub async fn find(op: &Op, http: &Http, settings: &Tree) -> Result<Self> {
        let environment = settings["environment"].str().unwrap_or("public");
        let Some(host) = settings["metadata_host"].str() else {
            return Self::named(environment);
        };

        let host = host
            .trim()
            .trim_start_matches("https://")
            .trim_end_matches('/');
        let url = secure_url(
            &format!("https://{host}/metadata/endpoints?api-version=2022-09-01"),
            "metadata_host",
        )?;
        let reply = http.send(op, &Request::get(url)).await?;
        let described = match serde_json::from_slice(&reply.body).unwrap_or_default() {
            Json::Array(mut clouds) if !clouds.is_empty() => {
                let is_named = |cloud: &Json| {
                    text_at(cloud, "name").is_some_and(|it| it.eq_ignore_ascii_case(environment))
                };
                clouds.swap_remove(clouds.iter().position(is_named).unwrap_or(0))
            }
            cloud => cloud,
        };

        let login = text_at(&described, "authentication.loginEndpoint").ok_or_else(|| {
            Error::Blocked(format!(
                "metadata_host {host} does not describe a cloud (HTTP {}).",
                reply.status
            ))
        })?;
        Self::at(
            login,
            text_at(&described, "resourceManager").unwrap_or(&format!("https://{host}")),
        )
    }

    fn named(environment: &str) -> Result<Self> {
        match environment.trim().to_lowercase().as_str() {
            "public" | "global" => Self::at(
                "https://login.microsoftonline.com",
                "https://management.azure.com",
            ),
            "usgovernment" => Self::at(
                "https://login.microsoftonline.us",
                "https://management.usgovcloudapi.net",
            ),
            "china" => Self::at(
                "https://login.chinacloudapi.cn",
                "https://management.chinacloudapi.cn",
            ),
            _ => Err(Error::Blocked(format!(
                "{environment:?} is not an Azure cloud. Set environment to public, usgovernment or \
                 china, or set metadata_host."
            ))),
        }
    }

    fn at(login: &str, arm: &str) -> Result<Self> {
        Ok(Self {
            login: secure_url(login, "The cloud's login endpoint")?,
            arm: secure_url(arm, "Its ARM endpoint")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_named_cloud_has_its_own_hosts() {
        for (name, login, arm) in [
            (
                "public",
                "login.microsoftonline.com",
                "management.azure.com",
            ),
            (
                "USGovernment",
                "login.microsoftonline.us",
                "management.usgovcloudapi.net",
            ),
            (
                "china",
                "login.chinacloudapi.cn",
                "management.chinacloudapi.cn",
            ),
        ] {
            let cloud = Cloud::named(name).unwrap();
            assert_eq!(
                (cloud.login.host_str(), cloud.arm.host_str()),
                (Some(login), Some(arm))
            );
        }

        assert!(
            Cloud::named("german")
                .unwrap_err()
                .to_string()
                .contains("usgovernment")
        );
    }
}
