//! A temporary user with a project, for the tests of this crate.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use coddy_catalog::Tool;
use coddy_config::{Config, Home};
use coddy_store::{Event, Outcome};
use parking_lot::Mutex;
use proptest::test_runner::{self, RngSeed};
use serde_json::{Value, from_value};
use tempfile::TempDir;

use crate::{Context, Editor, FileAction, FileCall, Workspace};

pub const SECRET: &str = "sk-test-0123456789s";

/// The user's folder holds the coddy home in `.coddy`, and by default a workspace in `project`.
pub struct Fixture {
    _folder: TempDir,
    pub user: PathBuf,
    pub context: Context,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with("project", |_| {})
    }

    pub fn with(root: &str, configure: impl FnOnce(&mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = folder.path().canonicalize().unwrap();
        let home = Home { dir: user.join(".coddy"), user: Some(user.clone()) };
        let mut config = Config { file: home.dir.join("config.yaml"), home, ..Config::default() };
        config.secrets.add(SECRET);
        configure(&mut config);
        fs::create_dir_all(&config.home.dir).unwrap();
        fs::create_dir_all(user.join(root)).unwrap();
        let context = Context {
            ledger: Arc::new(crate::Ledger::new("the test")),
            sandbox: None,
            context_tokens: 128_000,
            workspace: Arc::new(Workspace::new(&user.join(root), &config).unwrap()),
            spill_dir: config.sessions_dir().join("one/output").into(),
            config: Arc::new(config),
            inherited_spill_dirs: Vec::new(),
            editor: None,
            unguarded: false,
            hidden: None,
            cancel: Default::default(),
        };
        Self { _folder: folder, user, context }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.context.workspace.root().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.make_room(name);
        fs::write(&path, content).unwrap();
        path
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.make_room(name)).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn prepare(&self, tool: Tool, arguments: Value) -> FileAction {
        let call = match tool {
            Tool::Read => from_value(arguments).map(FileCall::Read),
            Tool::Glob => from_value(arguments).map(FileCall::Glob),
            Tool::Grep => from_value(arguments).map(FileCall::Grep),
            Tool::PrintTree => from_value(arguments).map(FileCall::PrintTree),
            Tool::Write => from_value(arguments).map(FileCall::Write),
            Tool::Edit => from_value(arguments).map(FileCall::Edit),
            _ => panic!("{tool:?} is no file tool"),
        };
        FileAction::prepare(tool, call.unwrap(), &self.context).unwrap()
    }

    pub async fn run(&self, tool: Tool, arguments: Value) -> Outcome {
        let outcome = self.prepare(tool, arguments).run(&self.context).await;
        let ledger = &self.context.ledger;
        let ended = Event::CallEnded { id: String::new(), outcome: outcome.clone() };
        ledger.follow(&ended, ledger.cursor() + 1);
        outcome
    }

    /// Opens an editor that has `buffer` for every file.
    pub fn open_editor(&mut self, buffer: &str) -> Arc<OneBuffer> {
        let editor = Arc::new(OneBuffer(Mutex::new(buffer.into())));
        self.context.editor = Some(editor.clone());
        editor
    }

    fn make_room(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}

pub struct OneBuffer(pub Mutex<String>);

#[async_trait]
impl Editor for OneBuffer {
    async fn read(&self, _: &Path) -> Option<String> {
        Some(self.0.lock().clone())
    }

    async fn write(&self, _: &Path, text: &str) -> Result<(), String> {
        *self.0.lock() = text.into();
        Ok(())
    }
}

pub fn seeded() -> test_runner::Config {
    let rng_seed = RngSeed::Fixed(1);
    test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
