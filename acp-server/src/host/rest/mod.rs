//! The REST and SSE routes.

mod catalog;
mod events;
mod extract;
mod frames;
mod jobs;
mod messages;
mod openapi;
mod prompts;
mod responses;
mod sessions;
mod streams;
mod tasks;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{Method, StatusCode};
use axum::{Json, Router};
use coddy_admin_api::FileAdmin;
use coddy_engine::Engine;
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::extract::read_whole;
use super::{ApiError, Host};

type Result<T, E = ApiError> = std::result::Result<T, E>;
type Reply<T> = Result<Json<T>>;
type Shared = State<Arc<Rest>>;

struct Rest {
    host: Arc<Host>,
    admin: FileAdmin,
    /// Held from choosing a turn's settings to starting it, so that it gets no other request's.
    starting: Mutex<()>,
}

pub fn routes(host: &Arc<Host>) -> Router<Arc<Host>> {
    let admin =
        FileAdmin::new(host.engine.config_source().clone()).with_workspace(host.cwd.clone());
    let rest = Rest { host: host.clone(), admin, starting: Mutex::default() };
    Router::from(documented()).with_state(Arc::new(rest))
}

fn documented() -> OpenApiRouter<Arc<Rest>> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .routes(routes!(openapi::document))
        .routes(routes!(responses::models))
        .routes(routes!(responses::respond))
        .routes(routes!(responses::composer_stream))
        .routes(routes!(events::events))
        .routes(routes!(prompts::answer))
        .routes(routes!(sessions::list_sessions))
        .routes(routes!(sessions::change_session, sessions::delete_session))
        .routes(routes!(messages::messages))
        .routes(routes!(sessions::cancel))
        .routes(routes!(sessions::workspace_context))
        .routes(routes!(tasks::list_tasks))
        .routes(routes!(tasks::show_task))
        .routes(routes!(tasks::stop_task))
        .routes(routes!(tasks::land_tasks))
        .routes(routes!(tasks::discard_task))
        .routes(routes!(catalog::list_subagents))
        .routes(routes!(catalog::trust))
        .routes(routes!(catalog::untrust))
        .routes(routes!(catalog::get_config, catalog::set_config))
        .merge(jobs::routes())
}

impl Rest {
    fn engine(&self) -> &Arc<Engine> {
        &self.host.engine
    }

    /// Runs what waits for files or locks off the threads that serve connections.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let rest = self.clone();
        let failed = |_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "see the host's log");
        tokio::task::spawn_blocking(move || work(&rest)).await.map_err(failed)?
    }
}

pub async fn wrong_method(method: Method) -> ApiError {
    let method = coddy_config::text::clip(method.as_str(), 20);
    let message = format!("this route does not take {method}; the Allow header says what it takes");
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, message)
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

/// Whether the host is up. It needs no token.
#[utoipa::path(get, path = "/health", security(()), responses((status = 200, body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}
