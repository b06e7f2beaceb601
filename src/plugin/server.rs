//! The gRPC services. Whatever a handler does, panics included, the CLI gets a diagnostic and keeps
//! its state.

use std::collections::{BTreeMap, HashMap};
use std::panic::AssertUnwindSafe;

use async_trait::async_trait;
use futures::FutureExt;
use tf_provider::{AttributePathStep, Diagnostics};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::codec::{self, decode, fail};
use super::offer::{Offer, Provider};
use super::proto::{self, Nothing, controller};
use super::resource::ServedSource;
use super::schema::{self, Secrets};

type RpcResult<T> = Result<Response<T>, Status>;

pub struct Server<P> {
    provider: P,
    offer: Offer,
}

/// Evaluates a handler's body, which may use `?` and the diagnostics, to its result and those
/// diagnostics.
macro_rules! guarded {
    (|$diags:ident| $body:expr) => {{
        let mut collected = Diagnostics::default();
        let $diags = &mut collected;
        let outcome = AssertUnwindSafe(async { $body }).catch_unwind().await;
        (
            conclude(outcome, &mut collected),
            codec::diagnostics(collected),
        )
    }};
}

fn conclude<T>(outcome: std::thread::Result<Option<T>>, diags: &mut Diagnostics) -> Option<T> {
    let result = outcome.unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let cause = cause.unwrap_or("no message");
        fail(
            diags,
            "The provider crashed",
            format!("{cause}\n\nThis is a bug in the provider. State is kept."),
        );
        None
    });

    if result.is_none() && diags.errors.is_empty() {
        fail(
            diags,
            "The provider gave no result",
            "This is a bug in the provider. State is kept.",
        );
    }
    result
}

fn find<'a, T: ?Sized>(
    diags: &mut Diagnostics,
    all: &'a BTreeMap<String, Box<T>>,
    name: &str,
) -> Option<&'a T> {
    let found = all.get(name).map(AsRef::as_ref);
    if found.is_none() {
        fail(
            diags,
            "Unknown type",
            format!("This release of the provider has no {name}."),
        );
    }

    found
}

impl<P: Provider> Server<P> {
    pub fn new(provider: P) -> Self {
        let mut offer = Offer::default();
        provider.offer(&mut offer);
        Self { provider, offer }
    }

    /// Has running calls return soon, with whatever state they have.
    pub fn stop(&self) {
        self.provider.stop();
    }

    fn signatures(&self, diags: &mut Diagnostics) -> Option<HashMap<String, proto::Signature>> {
        let functions = self.offer.functions.iter();
        functions
            .map(|(name, function)| {
                Some((name.clone(), schema::signature(&function.schema(diags)?)))
            })
            .collect()
    }

    fn schemas(&self, diags: &mut Diagnostics) -> Option<proto::Schemas> {
        let mut sources = |all: &BTreeMap<String, Box<dyn ServedSource>>| -> Option<HashMap<_, _>> {
            let each = all
                .iter()
                .map(|(name, source)| Some((name.clone(), source.schema(diags)?)));
            each.map(|found| {
                found.map(|(name, found)| (name, schema::schema(&found, Secrets::Sensitive)))
            })
            .collect()
        };
        let data_sources = sources(&self.offer.data_sources)?;

        let ephemeral_resources = sources(&self.offer.ephemeral_resources)?;
        let resources = self.offer.resources.iter().map(|(name, resource)| {
            Some((
                name.clone(),
                schema::schema(&resource.schema(diags)?, Secrets::WriteOnly),
            ))
        });

        Some(proto::Schemas {
            resources: resources.collect::<Option<_>>()?,
            provider: Some(schema::schema(&self.provider.schema(), Secrets::Sensitive)),
            data_sources,
            ephemeral_resources,
            functions: self.signatures(diags)?,
            capabilities: Some(proto::schemas::Capabilities {
                plan_destroy: true,
                get_provider_schema_optional: true,
                move_resource_state: true,
            }),
            diagnostics: Vec::new(),
        })
    }
}

async fn validate_source(
    all: &BTreeMap<String, Box<dyn ServedSource>>,
    request: proto::NamedConfig,
) -> RpcResult<proto::Verdict> {
    let (_, diagnostics) = guarded!(|diags| find(diags, all, &request.type_name)?
        .validate(diags, &request.config)
        .await);
    Ok(Response::new(proto::Verdict { diagnostics }))
}

async fn read_source(
    all: &BTreeMap<String, Box<dyn ServedSource>>,
    request: proto::NamedConfig,
) -> (Option<proto::Encoded>, Vec<proto::Diagnostic>) {
    guarded!(|diags| find(diags, all, &request.type_name)?
        .read(diags, &request.config)
        .await)
}

#[async_trait]
impl<P: Provider> proto::provider_server::Provider for Server<P> {
    async fn get_provider_schema(&self, _: Request<Nothing>) -> RpcResult<proto::Schemas> {
        let (schemas, diagnostics) = guarded!(|diags| self.schemas(diags));
        Ok(Response::new(proto::Schemas {
            diagnostics,
            ..schemas.unwrap_or_default()
        }))
    }

    async fn get_resource_identity_schemas(&self, _: Request<Nothing>) -> RpcResult<Nothing> {
        Ok(Response::new(Nothing {}))
    }

    async fn get_functions(&self, _: Request<Nothing>) -> RpcResult<proto::Functions> {
        let (functions, diagnostics) = guarded!(|diags| self.signatures(diags));
        Ok(Response::new(proto::Functions {
            functions: functions.unwrap_or_default(),
            diagnostics,
        }))
    }

    async fn validate_provider_config(
        &self,
        request: Request<proto::ProviderConfig>,
    ) -> RpcResult<proto::ProviderVerdict> {
        let config = request.into_inner().config;
        let (_, diagnostics) =
            guarded!(|diags| decode(diags, &config).map(|it| self.provider.validate(diags, it)));
        Ok(Response::new(proto::ProviderVerdict { diagnostics }))
    }

    async fn configure_provider(
        &self,
        request: Request<proto::ConfigureRequest>,
    ) -> RpcResult<proto::Verdict> {
        let config = request.into_inner().config;
        let (_, diagnostics) =
            guarded!(|diags| decode(diags, &config).map(|it| self.provider.configure(diags, it)));
        Ok(Response::new(proto::Verdict { diagnostics }))
    }

    async fn stop_provider(&self, _: Request<Nothing>) -> RpcResult<Nothing> {
        self.stop();
        Ok(Response::new(Nothing {}))
    }

    async fn validate_resource_config(
        &self,
        request: Request<proto::ValidateRequest>,
    ) -> RpcResult<proto::Verdict> {
        let (all, request) = (&self.offer.resources, request.into_inner());
        let (_, diagnostics) = guarded!(|diags| find(diags, all, &request.type_name)?
            .validate(diags, &request)
            .await);
        Ok(Response::new(proto::Verdict { diagnostics }))
    }

    async fn upgrade_resource_state(
        &self,
        request: Request<proto::UpgradeRequest>,
    ) -> RpcResult<proto::StateReply> {
        let (all, request) = (&self.offer.resources, request.into_inner());
        let (state, diagnostics) =
            guarded!(|diags| find(diags, all, &request.type_name)?.upgrade(diags, &request));
        Ok(Response::new(proto::StateReply {
            state,
            diagnostics,
            private: Vec::new(),
        }))
    }

    async fn move_resource_state(
        &self,
        request: Request<proto::MoveRequest>,
    ) -> RpcResult<proto::StateReply> {
        let (all, request) = (&self.offer.resources, request.into_inner());
        let (moved, diagnostics) =
            guarded!(|diags| find(diags, all, &request.type_name)?.take_over(diags, &request));
        let (state, private) = moved.unwrap_or_default();
        Ok(Response::new(proto::StateReply {
            state,
            diagnostics,
            private,
        }))
    }

    async fn import_resource_state(
        &self,
        request: Request<proto::ImportRequest>,
    ) -> RpcResult<proto::ImportReply> {
        let (all, proto::ImportRequest { type_name, id }) =
            (&self.offer.resources, request.into_inner());
        let (imported, diagnostics) =
            guarded!(|diags| find(diags, all, &type_name)?.import(diags, id).await);
        let imported = imported.map(|(state, private)| proto::import_reply::Imported {
            type_name,
            state,
            private,
        });

        Ok(Response::new(proto::ImportReply {
            resources: imported.into_iter().collect(),
            diagnostics,
        }))
    }

    async fn read_resource(
        &self,
        request: Request<proto::ReadRequest>,
    ) -> RpcResult<proto::StateReply> {
        let (all, request) = (&self.offer.resources, request.into_inner());
        let (read, diagnostics) = guarded!(|diags| find(diags, all, &request.type_name)?
            .read(diags, &request)
            .await);
        let (state, private) = read.unwrap_or((request.state, request.private));
        Ok(Response::new(proto::StateReply {
            state,
            diagnostics,
            private,
        }))
    }

    async fn plan_resource_change(
        &self,
        request: Request<proto::ChangeRequest>,
    ) -> RpcResult<proto::PlanReply> {
        let (all, request) = (&self.offer.resources, request.into_inner());
        let (plan, diagnostics) = guarded!(|diags| find(diags, all, &request.type_name)?
            .plan(diags, &request)
            .await);
        let ((state, private), requires_replace) =
            plan.unwrap_or(((request.next, request.private), Vec::new()));
        Ok(Response::new(proto::PlanReply {
            state,
            requires_replace,
            private,
            diagnostics,
        }))
    }

    async fn apply_resource_change(
        &self,
        request: Request<proto::ChangeRequest>,
    ) -> RpcResult<proto::ApplyReply> {
        let (all, request) = (&self.offer.resources, request.into_inner());
        let (done, diagnostics) = guarded!(|diags| find(diags, all, &request.type_name)?
            .apply(diags, &request)
            .await);
        let (state, private) = done.unwrap_or((request.prior, request.private));
        Ok(Response::new(proto::ApplyReply {
            state,
            private,
            diagnostics,
        }))
    }

    async fn validate_data_resource_config(
        &self,
        request: Request<proto::NamedConfig>,
    ) -> RpcResult<proto::Verdict> {
        validate_source(&self.offer.data_sources, request.into_inner()).await
    }

    async fn read_data_source(
        &self,
        request: Request<proto::NamedConfig>,
    ) -> RpcResult<proto::StateReply> {
        let (state, diagnostics) =
            read_source(&self.offer.data_sources, request.into_inner()).await;
        Ok(Response::new(proto::StateReply {
            state,
            diagnostics,
            private: Vec::new(),
        }))
    }

    async fn validate_ephemeral_resource_config(
        &self,
        request: Request<proto::NamedConfig>,
    ) -> RpcResult<proto::Verdict> {
        validate_source(&self.offer.ephemeral_resources, request.into_inner()).await
    }

    async fn open_ephemeral_resource(
        &self,
        request: Request<proto::NamedConfig>,
    ) -> RpcResult<proto::OpenReply> {
        let (result, diagnostics) =
            read_source(&self.offer.ephemeral_resources, request.into_inner()).await;
        Ok(Response::new(proto::OpenReply {
            result,
            diagnostics,
        }))
    }

    async fn close_ephemeral_resource(&self, _: Request<Nothing>) -> RpcResult<Nothing> {
        Ok(Response::new(Nothing {}))
    }

    async fn call_function(
        &self,
        request: Request<proto::CallRequest>,
    ) -> RpcResult<proto::CallReply> {
        let (all, request) = (&self.offer.functions, request.into_inner());
        let mut argument = None;
        let (result, diagnostics) = guarded!(|diags| {
            let result = find(diags, all, &request.name)?
                .call(diags, &request.arguments)
                .await;
            if let Some(AttributePathStep::Index(index)) =
                diags.errors.first().and_then(|e| e.attribute.steps.first())
            {
                argument = Some(*index);
            }
            result
        });

        let error = diagnostics
            .first()
            .map(|diagnostic| proto::call_reply::Error {
                // The CLIs end the sentence themselves.
                text: format!("{} {}", diagnostic.summary, diagnostic.detail)
                    .trim_end_matches([' ', '.'])
                    .to_owned(),
                argument,
            });

        Ok(Response::new(proto::CallReply { result, error }))
    }
}

/// Ends the server when the CLI is done with it.
pub struct Controller(pub CancellationToken);

#[async_trait]
impl controller::grpc_controller_server::GrpcController for Controller {
    async fn shutdown(&self, _: Request<controller::Empty>) -> RpcResult<controller::Empty> {
        self.0.cancel();
        Ok(Response::new(controller::Empty {}))
    }
}

#[cfg(test)]
mod tests;
