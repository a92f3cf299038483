//! Definitions, their approvals and the settings: the admin API under REST names.

use std::path::PathBuf;

use axum::Json;
use coddy_admin_api::{AdminServer, Approval, ConfigUpdate, Revocation, SubagentList};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, NoQuery, Path, Query};
use super::{Reply, Shared};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InWorkspace {
    /// An absolute path on the host. Without it, the host's own folder.
    cwd: Option<PathBuf>,
}

/// A misspelt `digest` must not approve a file unseen, so unknown keys are refused.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    cwd: Option<PathBuf>,
    /// The digest that the catalog showed.
    digest: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfKey {
    /// A dotted key. Without it, all settings.
    key: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigChange {
    key: String,
    /// An object merges with what is there, and null removes the key.
    #[serde(deserialize_with = "Value::deserialize")]
    value: Value,
}

/// The definitions that a workspace sees, with their trust and their bounds.
#[utoipa::path(get, path = "/coddy/subagents", params(InWorkspace),
    responses((status = 200, description = "coddy.subagent_list", body = SubagentList)))]
pub async fn list_subagents(rest: Shared, Query(of): Query<InWorkspace>) -> Reply<SubagentList> {
    rest.blocking(|rest| Ok(Json(rest.admin.list_subagents(of.cwd)?))).await
}

/// Approves a project definition. A digest that the file no longer has gets 409.
#[utoipa::path(post, path = "/coddy/subagents/{name}/trust", params(("name" = String, Path)),
    request_body = Option<Decision>,
    responses((status = 200, description = "coddy.subagent", body = Approval)))]
pub async fn trust(
    rest: Shared,
    Path(name): Path<String>,
    _: NoQuery,
    Body(Decision { cwd, digest }): Body<Decision>,
) -> Reply<Approval> {
    rest.blocking(|rest| Ok(Json(rest.admin.trust_subagent(cwd, name, digest)?))).await
}

/// Withdraws an approval, if there is one.
#[utoipa::path(post, path = "/coddy/subagents/{name}/untrust", params(("name" = String, Path)),
    request_body = Option<Decision>,
    responses((status = 200, description = "coddy.subagent", body = Revocation)))]
pub async fn untrust(
    rest: Shared,
    Path(name): Path<String>,
    _: NoQuery,
    Body(Decision { cwd, .. }): Body<Decision>,
) -> Reply<Revocation> {
    rest.blocking(|rest| Ok(Json(rest.admin.untrust_subagent(cwd, name)?))).await
}

/// The settings in force, without secrets.
#[utoipa::path(get, path = "/coddy/config", params(OfKey),
    responses((status = 200, description = "The value", body = Value)))]
pub async fn get_config(rest: Shared, Query(OfKey { key }): Query<OfKey>) -> Reply<Value> {
    rest.blocking(|rest| Ok(Json(rest.admin.get_config(key)?))).await
}

/// Changes one setting in the host's config.yaml.
#[utoipa::path(patch, path = "/coddy/config", request_body = ConfigChange,
    responses((status = 200, description = "What was changed", body = ConfigUpdate)))]
pub async fn set_config(rest: Shared, Body(new): Body<ConfigChange>) -> Reply<ConfigUpdate> {
    rest.blocking(|rest| Ok(Json(rest.admin.set_config(new.key, new.value)?))).await
}
