//! The API as a JSON-RPC client sees it.

use coddy_config::{Env, Overrides};
use jsonrpsee::MethodsError;
use serde_json::json;

use super::*;

const REVIEWER: &str = "---\ndescription: Reviews.\ntools: read\nmax_turns: 5\n---\nReview.";

#[tokio::test]
async fn a_client_lists_and_approves_only_what_it_was_shown() {
    let root = tempfile::tempdir().unwrap();
    let cwd = root.path().canonicalize().unwrap().join("project");
    let file = cwd.join(".coddy/agents/reviewer.md");
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, REVIEWER).unwrap();
    let overrides = Overrides { home: Some(root.path().join("home")), ..Overrides::default() };
    let config = ConfigSource::new(Env::default(), overrides).unwrap();
    let rpc = FileAdmin::new(Arc::new(config)).into_rpc();
    let call = async |method: &str, params: Value| {
        let reply = rpc.call::<_, Value>(method, params.as_array().unwrap().clone()).await;
        reply.map_err(|error| match error {
            MethodsError::JsonRpc(error) => error.code(),
            other => panic!("{other}"),
        })
    };

    let list = call("subagents_list", json!([cwd])).await.unwrap();
    let item =
        list["items"].as_array().unwrap().iter().find(|it| it["name"] == "reviewer").unwrap();
    let digest = &item["digest"];
    assert_eq!(list["object"], "coddy.subagent_list");
    assert_eq!(
        *item,
        json!({
            "name": "reviewer", "description": "Reviews.", "scope": "project", "path": file,
            "digest": digest, "builtin": false, "hidden": false, "trust": "needs_approval",
            "trusted": false, "needs_approval": true, "tools": ["read"], "max_turns": 5,
            "role_bytes": 7, "warnings": [],
        })
    );
    assert_eq!(json!(serde_json::from_value::<SubagentList>(list.clone()).unwrap()), list);

    for (params, code) in [
        (json!([cwd, "reviewer", "0000"]), 409),
        (json!([cwd, "nobody"]), 404),
        (json!([cwd, "explore"]), 400),
        (json!(["project", "reviewer"]), 400),
    ] {
        assert_eq!(call("subagents_trust", params).await, Err(code));
    }
    assert_eq!(call("subagents_list", json!([cwd])).await.as_ref(), Ok(&list));

    let approval = call("subagents_trust", json!([cwd, "reviewer", digest])).await.unwrap();
    assert_eq!(approval["item"]["trust"], "trusted");
    for revoked in [true, false] {
        let expected = json!({"object": "coddy.subagent", "item": item, "revoked": revoked});
        assert_eq!(call("subagents_untrust", json!([cwd, "reviewer"])).await, Ok(expected));
    }
}
