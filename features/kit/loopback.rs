//! Servers on a free port of loopback. Each gives its URL, and a task that ends it when dropped.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

pub type Task = AbortOnDropHandle<()>;

fn listen() -> (String, TcpListener) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(1024).unwrap();
    (format!("http://{}", listener.local_addr().unwrap()), listener)
}

pub fn serve(routes: axum::Router) -> (String, Task) {
    let (url, listener) = listen();
    (url, Task::new(tokio::spawn(async { axum::serve(listener, routes).await.unwrap() })))
}

/// For a server that handles the bytes itself.
pub fn accept<F>(handle: impl Fn(TcpStream) -> F + Send + 'static) -> (String, Task)
where
    F: Future<Output: Send> + Send + 'static,
{
    let (url, listener) = listen();
    let task = tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(handle(stream));
        }
    });
    (url, Task::new(task))
}

pub fn reply(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}
