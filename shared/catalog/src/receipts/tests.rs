//! The receipt file, as other programs and versions leave it.

use std::fs;

use serde_json::json;

use super::*;

fn store_holding(content: &str) -> (tempfile::TempDir, ReceiptStore) {
    let dir = tempfile::tempdir().unwrap();
    let store =
        ReceiptStore::of(ReceiptKind::Subagent, &Home { dir: dir.path().into(), user: None });
    fs::write(store.file(), content).unwrap();
    (dir, store)
}

fn stored(store: &ReceiptStore) -> Value {
    serde_json::from_slice(&fs::read(store.file()).unwrap()).unwrap()
}

fn checkout(folder: &str) -> Project {
    Project { checkout: folder.into(), key: "/main".into() }
}

#[test]
fn unknown_fields_and_other_workspaces_are_kept() {
    let mut content = json!({"version": 1, "note": {"a": [1]}, "workspaces": {
        "/main": [{"name": "a", "digest": "old", "by": "me"}, {"name": "b", "digest": "b", "n": 1}],
        "/other": [{"name": "c", "digest": "c", "list": [null]}],
    }});
    let (_dir, store) = store_holding(&format!("\u{feff}{content}\r\n"));
    store.grant(&checkout("/main"), "a", "new", [("path", "/a.md".into())]).unwrap();

    let at = stored(&store)["workspaces"]["/main"][0]["approved_at"].clone();
    assert_eq!(at.as_str().unwrap().len(), "2026-01-01T00:00:00Z".len());
    content["workspaces"]["/main"][0] =
        json!({"name": "a", "digest": "new", "by": "me", "path": "/a.md", "approved_at": at});
    assert_eq!(stored(&store), content);
    assert!(!store.read(&checkout("/main")).unwrap().approve("c", "c"));
}

#[test]
fn each_checkout_replaces_only_its_own_approval() {
    let (_dir, store) = store_holding(r#"{"version": 1, "workspaces": null}"#);
    for (folder, digest) in [("/main", "1"), ("/linked", "2"), ("/linked", "3"), ("/main", "4")] {
        store.grant(&checkout(folder), "a", digest, []).unwrap();
    }
    let receipts = store.read(&checkout("/third")).unwrap();
    let approved = ["1", "2", "3", "4"].map(|digest| receipts.approve("a", digest));
    assert_eq!(approved, [false, false, true, true]);
    assert!(!receipts.approve("b", "4"));

    assert_eq!(store.revoke(&checkout("/third"), "a"), Ok(true));
    assert_eq!(stored(&store), json!({"version": 1, "workspaces": {}}));
}

#[test]
fn a_damaged_or_newer_file_is_never_overwritten() {
    for content in ["", "{", r#"{"version": 2}"#, r#"{"version": 1, "workspaces": {"/x": 1}}"#] {
        let (_dir, store) = store_holding(content);
        let error = store.read(&checkout("/main")).unwrap_err();
        assert_eq!(store.grant(&checkout("/main"), "a", "1", []), Err(error));
        assert_eq!(fs::read_to_string(store.file()).unwrap(), content);
    }
}

#[test]
fn a_huge_file_approves_nothing() {
    let (_dir, store) = store_holding("");
    fs::File::create(store.file()).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert!(store.all().unwrap_err().to_string().contains("larger than 65536 KiB"));
}
