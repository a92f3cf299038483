//! An editor that speaks the Language Server Protocol to `coddy lsp`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};

use super::sandbox::{CODDY, Sandbox};
use super::wait::within_deadline;

pub struct TextEditor {
    pub process: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// The open file, and its text in the editor.
    pub path: PathBuf,
    pub text: String,
    /// The latest that were published, or null if none ever were.
    pub diagnostics: Value,
    pub messages: Vec<Value>,
    /// The latest that were offered.
    pub actions: Value,
}

impl TextEditor {
    pub async fn open(sandbox: &Sandbox, path: PathBuf, text: String) -> Self {
        let mut command = sandbox.command(CODDY);
        // Started elsewhere, so that only `initialize` can name the workspace.
        command.arg("lsp").current_dir(&sandbox.outside).stdin(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut editor = Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
            last_id: 0,
            path,
            text,
            diagnostics: Value::Null,
            messages: Vec::new(),
            actions: Value::Null,
        };
        let folders = json!([{"uri": uri(&sandbox.workspace), "name": "workspace"}]);
        editor
            .request("initialize", json!({"capabilities": {}, "workspaceFolders": folders}))
            .await;
        editor.notify("initialized", json!({})).await;
        editor.announce().await;
        editor
    }

    /// Tells the server that the file at `path` is open.
    pub async fn announce(&mut self) {
        let item = json!({
            "uri": uri(&self.path), "languageId": "markdown", "version": 0, "text": self.text,
        });
        self.notify("textDocument/didOpen", json!({"textDocument": item})).await;
    }

    pub async fn change(&mut self, text: String) {
        let document = json!({"uri": uri(&self.path), "version": self.last_id});
        let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        self.text = text;
        self.notify("textDocument/didChange", params).await;
    }

    /// A request about the open file, with the cursor at the end of a line that counts from 1.
    pub async fn ask(&mut self, what: &str, line: usize) -> Value {
        let text = self.text.lines().nth(line - 1).unwrap_or_default();
        let at = json!({"line": line - 1, "character": text.encode_utf16().count()});
        let params = json!({
            "textDocument": {"uri": uri(&self.path)},
            "position": at,
            "range": {"start": at, "end": at},
            "context": {"diagnostics": [], "triggerKind": 1},
        });
        self.request(&format!("textDocument/{what}"), params).await
    }

    pub async fn apply(&mut self, edit: &Value) {
        let [start, end] = ["start", "end"].map(|side| {
            let [line, column] = ["line", "character"]
                .map(|part| edit["range"][side][part].as_u64().unwrap() as usize);
            let above = self.text.split_inclusive('\n').take(line);
            above.flat_map(str::encode_utf16).count() + column
        });
        let mut units: Vec<_> = self.text.encode_utf16().collect();
        units.splice(start..end, edit["newText"].as_str().unwrap().encode_utf16());
        self.change(String::from_utf16(&units).unwrap()).await;
    }

    /// Reads all that the server has said so far. A notification can trail one response.
    pub async fn catch_up(&mut self) {
        for _ in 0..2 {
            self.ask("hover", 1).await;
        }
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method}), params).await;
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method}), params).await;
        loop {
            let mut message = within_deadline(method, self.receive()).await;
            let mut params = message["params"].take();
            match message["method"].as_str() {
                None => return message,
                Some("window/showMessage") => self.messages.push(params),
                Some("textDocument/publishDiagnostics") => {
                    self.diagnostics = params["diagnostics"].take();
                }
                Some(other) => panic!("the server sent {other}"),
            }
        }
    }

    async fn send(&mut self, mut message: Value, params: Value) {
        if !params.is_null() {
            message["params"] = params;
        }
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.process.stdin.as_mut().unwrap().write_all(frame.as_bytes()).await.unwrap();
    }

    /// Fails on anything on stdout that is not a message.
    async fn receive(&mut self) -> Value {
        let mut header = String::new();
        for _ in 0..2 {
            self.output.read_line(&mut header).await.unwrap();
        }
        let length = header.strip_prefix("Content-Length: ").expect("a header").trim();
        let mut body = vec![0; length.parse().unwrap()];
        self.output.read_exact(&mut body).await.unwrap();
        serde_json::from_slice(&body).unwrap()
    }
}

fn uri(path: &Path) -> String {
    format!("file://{}", path.display()).replace(' ', "%20")
}
