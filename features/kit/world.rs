//! The state of one scenario. The editor and its session start when a step first needs them.

use std::fmt;
use std::path::PathBuf;

use cucumber::gherkin::Step;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::console::Console;
use super::editor::Editor;
use super::host::Host;
use super::linger::Linger;
use super::matching::phrases;
use super::model::{self, ModelServer};
use super::proxy::Proxy;
use super::sandbox::{API_KEY, Sandbox, starting_config};
use super::text_editor::TextEditor;
use super::wait::within_deadline;

#[derive(Default, cucumber::World)]
#[world(init = Self::new)]
pub struct World {
    pub model: ModelServer,
    /// Each has an agent process of its own. Steps use the last one.
    pub editors: Vec<Editor>,
    pub console: Option<Console>,
    /// The client of the language server.
    pub text_editor: Option<TextEditor>,
    pub host: Option<Host>,
    pub proxy: Option<Proxy>,
    pub messenger: Option<super::messenger::Messenger>,
    pub http: super::http::Http,
    pub session: Option<String>,
    /// The response to the latest request that a step sent, prompts aside.
    pub response: Value,
    /// What every editor advertises besides files and forms.
    pub capabilities: Value,
    /// How the latest process ended.
    pub exit: Option<Exit>,
    pub linger: Option<Linger>,
    pub local_server: Option<super::local_server::LocalServer>,
    /// A port at which nothing listens.
    pub reserved_port: Option<tokio::net::TcpSocket>,
    /// Servers that no sandboxed command may reach.
    pub listeners: Vec<std::os::unix::net::UnixListener>,
    pub tally: super::simulation::Tally,
    /// Prompts that steps made up, counted so that each one is new.
    pub errands: usize,
    // Last, so that processes end before their folders go.
    pub sandbox: Sandbox,
    laptop: Option<Sandbox>,
}

pub struct Exit {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Exit {
    pub async fn of_shell(sandbox: &Sandbox, line: &str) -> Self {
        let output = sandbox.command("sh").args(["-c", line]).output();
        let output = within_deadline("the command to end", output).await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl World {
    fn new() -> Self {
        let mut world = Self { capabilities: json!({}), ..Self::default() };
        world.sandbox.configure(starting_config(&world.model.url));
        world
    }

    /// Another machine, as far as folders and settings go.
    pub fn laptop(&mut self) -> &mut Sandbox {
        self.laptop.get_or_insert_default()
    }

    /// The flags that make a client reach the host, through a new proxy or straight.
    pub fn remote_flags(&mut self, is_behind_proxy: bool) -> String {
        let host = self.host.as_ref().expect("a host");
        let url = if is_behind_proxy {
            &self.proxy.insert(Proxy::start(host.port())).url
        } else {
            &host.url
        };
        format!("--remote {url} --remote-token {}", host.token)
    }

    pub async fn start_editor(&mut self, flags: &[String], offers_files: bool) {
        self.greet(Editor::start(&self.sandbox, flags), offers_files).await;
    }

    pub async fn greet(&mut self, editor: Editor, offers_files: bool) {
        editor.desk.send_modify(|desk| desk.buffers = offers_files.then(Default::default));
        let forms = editor.desk.borrow().form.as_ref().map(|_| json!({"form": {}}));
        self.editors.push(editor);
        let files = json!({"readTextFile": offers_files, "writeTextFile": offers_files});
        let mut offers = self.capabilities.clone();
        (offers["fs"], offers["elicitation"]) = (files, json!(forms));
        let params = json!({"protocolVersion": 1, "clientCapabilities": offers});
        self.response = self.editors.last_mut().unwrap().request("initialize", params).await;
    }

    pub async fn editor(&mut self) -> &mut Editor {
        if self.editors.is_empty() {
            self.start_editor(&[], false).await;
        }
        self.editors.last_mut().unwrap()
    }

    pub async fn request(&mut self, method: &str, params: Value) {
        self.response = self.editor().await.request(method, params).await;
        if let Some(id) = self.response["result"]["sessionId"].as_str() {
            self.session = Some(id.to_owned());
        }
    }

    /// A request that has to succeed.
    pub async fn call(&mut self, method: &str, params: Value) {
        self.request(method, params).await;
        assert!(self.response.get("result").is_some(), "{method} failed: {}", self.response);
    }

    pub async fn new_session(&mut self) {
        self.end_of_turn().await;
        self.call("session/new", json!({"cwd": self.sandbox.workspace, "mcpServers": []})).await;
    }

    pub async fn session(&mut self) -> String {
        if self.session.is_none() {
            self.new_session().await;
        }
        self.session.clone().unwrap()
    }

    /// Starts a turn once the one before has ended, and does not wait for it.
    pub async fn prompt(&mut self, blocks: Value) {
        self.end_of_turn().await;
        let params = json!({"sessionId": self.session().await, "prompt": blocks});
        let editor = self.editor().await;
        editor.turn = Some(editor.send("session/prompt", params));
    }

    pub async fn say(&mut self, text: &str) {
        self.prompt(json!([{"type": "text", "text": text}])).await;
    }

    pub async fn end_of_turn(&self) -> Option<Value> {
        self.editors.last()?.end_of_turn().await
    }

    pub async fn model_after_turn(&self) -> watch::Ref<'_, model::State> {
        self.end_of_turn().await;
        self.model.state.borrow()
    }

    /// Replaces the `{placeholders}` that `features/README.md` lists.
    pub fn expand(&self, text: &str) -> String {
        let Sandbox { user, home, workspace, outside, .. } = &self.sandbox;
        let session = self.session.clone().unwrap_or_default();
        let bundle = home.join("sessions").join(&session);
        let mut text = super::picture::expand(text);
        if text.contains("{child}") {
            let children = bundle.join("subagents").read_dir().expect("a child session");
            let names: Vec<_> = children.map(|entry| entry.unwrap().file_name()).collect();
            assert_eq!(names.len(), 1, "{{child}} needs exactly one child session");
            text = text.replace("{child}", &names[0].to_string_lossy());
        }
        let folders =
            [("user", user), ("home", home), ("workspace", workspace), ("outside", outside)];
        for (name, folder) in folders.into_iter().chain([("bundle", &bundle)]) {
            text = text.replace(&format!("{{{name}}}"), &folder.to_string_lossy());
        }
        if let Some(host) = &self.host {
            text = text.replace("{host}", &host.url).replace("{token}", &host.token);
        }
        if let Some(laptop) = &self.laptop {
            text = text.replace("{laptop}", &laptop.workspace.to_string_lossy());
        }
        text.replace("{session}", &session)
            .replace("{server}", &self.model.url)
            .replace("{key}", API_KEY)
            .replace("{9 KiB}", &"x".repeat(9 * 1024))
            .replace("{33 KiB}", &"x".repeat(33 * 1024))
            .replace("{400 KiB}", &"x".repeat(400 * 1024))
    }

    pub fn words(&self, text: &str) -> Vec<String> {
        self.expand(text).split_whitespace().map(str::to_owned).collect()
    }

    pub fn phrases(&self, quoted: &str) -> Vec<String> {
        phrases(quoted).iter().map(|phrase| self.expand(phrase)).collect()
    }

    pub fn phrase(&self, quoted: &str) -> String {
        self.phrases(quoted).remove(0)
    }

    /// A relative path starts at the workspace.
    pub fn path(&self, quoted: &str) -> PathBuf {
        self.sandbox.workspace.join(self.phrase(quoted))
    }

    /// What follows a step's colon: the rest of the line, or the doc string under it.
    pub fn block(&self, rest_of_line: &str, step: &Step) -> String {
        let text = step.docstring.as_deref().unwrap_or(rest_of_line);
        self.expand(text.strip_prefix(['\n', ' ']).unwrap_or(text))
    }

    /// A block as data. It is YAML, so JSON will do.
    pub fn data(&self, rest_of_line: &str, step: &Step) -> Value {
        serde_yaml::from_str(&self.block(rest_of_line, step)).expect("YAML")
    }

    /// Every scenario ends by checking that the agent kept the rules of both of its peers.
    pub async fn finish(&mut self) {
        let mut faults = Vec::new();
        for editor in &mut self.editors {
            faults.extend(editor.finish().await);
        }
        if let Some(host) = &mut self.host {
            faults.extend(host.finish(&self.sandbox).await);
        }
        faults.extend(self.messenger.iter().flat_map(|it| it.state.borrow().faults.clone()));
        faults.extend_from_slice(&self.model.state.borrow().faults);
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("session", &self.session).finish_non_exhaustive()
    }
}
