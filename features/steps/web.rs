//! A SearXNG instance and a web proxy, both on loopback.

use std::collections::HashMap;

use axum::extract::Query;
use axum::response::{Html, Redirect};
use axum::routing::get;
use axum::{Json, Router};
use cucumber::given;
use serde_json::json;

use crate::kit::loopback;
use crate::kit::world::World;

/// Its result repeats the query. A query that is a number gets that many.
#[given(regex = r#"^a search engine that finds ("[^"]+")$"#)]
fn search_engine(world: &mut World, url: String) {
    let url = world.phrase(&url);
    let search = move |Query(asked): Query<HashMap<String, String>>| async move {
        let content = format!("About {}, as {}", asked["q"], asked["format"]);
        let result = json!({"title": "Found", "url": url, "content": content});
        Json(json!({"results": vec![result; asked["q"].parse().unwrap_or(1)]}))
    };
    let address = serve(Router::new().route("/search", get(search)));
    world.sandbox.configure(json!({"tools": {"websearch": {"searxng_url": address}}}));
}

/// It answers for every host itself, and passes nothing on. `/inward` redirects to `{server}`.
#[given("a web proxy with a menu that links to prices")]
fn web_proxy(world: &mut World) {
    let menu = b"<meta charset=latin1><h1>Caf\xe9</h1><a href=/prices>Prices</a>";
    let site = Router::new()
        .route("/menu", get(([("content-type", "text/html")], &menu[..])))
        .route("/prices", get(Html("<p>Tea is <b>free</b>")))
        .route("/huge", get(async || "x".repeat((4 << 20) + 1)))
        .route("/slow", get(std::future::pending::<()>))
        .route("/inward", get(Redirect::temporary(&world.model.url)));
    world.sandbox.variables.insert("HTTP_PROXY".into(), serve(site));
}

fn serve(routes: Router) -> String {
    let (address, task) = loopback::serve(routes);
    task.detach();
    address
}
