//! Servers that are silent or never stop, on a paused clock.

use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, split};
use tokio_util::sync::CancellationToken;

use super::client::Roots;
use super::dial::{Opening, greet, list_tools};
use super::*;

/// The result for a request, if the server is to answer it.
type Answer = fn(&Value) -> Option<Value>;

/// Greets a server in memory, lists its tools and calls one. Returns the first refusal.
async fn refusal(answer: Answer) -> Option<String> {
    let (ours, theirs) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let (reader, mut writer) = split(theirs);
        let mut lines = BufReader::new(reader).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let request: Value = line.parse().unwrap();
            if let Some(result) = answer(&request) {
                let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
                writer.write_all(format!("{response}\n").as_bytes()).await.unwrap();
            }
        }
    });
    let stop = CancellationToken::new();
    let session = async {
        let service = greet(split(ours), Opening::Initialize, Roots::default(), &stop)
            .await
            .map_err(|it| it.cause)?;
        list_tools(service.peer()).await?;
        Request::Tool(CallToolRequestParams::new("a")).send(service.peer(), &Roots::default()).await
    };
    session.await.err()
}

fn greeting(request: &Value) -> Option<Value> {
    let info = json!({"name": "a", "version": "1"});
    let result = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info});
    (request["method"] == "initialize").then_some(result)
}

fn listing(request: &Value, next: Option<String>) -> Option<Value> {
    let page = json!({"tools": [], "nextCursor": next});
    greeting(request).or((request["method"] == "tools/list").then_some(page))
}

#[tokio::test(start_paused = true)]
async fn a_server_is_given_up_at_each_limit() {
    let rows: [(Answer, &str); 6] = [
        (
            |request| {
                let paused = json!({"resultType": "input_required", "requestState": "s"});
                listing(request, None).or(request.get("id").map(|_| paused))
            },
            "no result came in 600 s",
        ),
        (|_| None, "it did not answer in 20 s"),
        (greeting, "it did not list its tools in 20 s"),
        (|request| listing(request, None), "no result came in 600 s"),
        (|request| listing(request, Some(request["id"].to_string())), "64"),
        (
            |request| {
                listing(
                    request,
                    Some("x".repeat(16 << 20)).filter(|_| request["method"] == "tools/list"),
                )
            },
            "16777216 bytes",
        ),
    ];
    for (answer, cause) in rows {
        let refusal = refusal(answer).await.unwrap();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
