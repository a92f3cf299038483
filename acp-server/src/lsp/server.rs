//! The protocol's methods, and the documents that the editor has open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_admin_api::{AdminServer, FileAdmin};
use coddy_catalog::{Definition, Severity};
use coddy_config::{Config, ConfigSource, text};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::ls_types::*;
use tower_lsp::{Client, LanguageServer};

use super::document::{self, Document};
use super::standing::Standing;
use super::{completion, diagnostics, hover};

const MAX_DOCUMENT_BYTES: usize = 256 << 10;
const MAX_DOCUMENTS: usize = 1000;

/// Takes the URI of a document and the digest for which the action was offered.
const APPROVE: &str = "coddy.approve";

pub struct DefinitionServer {
    client: Client,
    source: Arc<ConfigSource>,
    cwd: PathBuf,
    folders: Mutex<Vec<PathBuf>>,
    documents: Mutex<HashMap<Uri, Document>>,
    /// What the user was last told is wrong with the configuration.
    config_error: Mutex<Option<String>>,
}

impl DefinitionServer {
    pub fn new(client: Client, source: Arc<ConfigSource>, cwd: PathBuf) -> Self {
        let (folders, documents, config_error) = Default::default();
        Self { client, source, cwd, folders, documents, config_error }
    }

    /// The defaults stand in for a configuration that does not load.
    fn config(&self) -> Arc<Config> {
        self.source.current().or_else(|_| self.source.resolve("").map(Arc::new)).unwrap_or_default()
    }

    async fn report_bad_config(&self) {
        let error = self.source.current().err().map(|error| error.to_string());
        let told = std::mem::replace(&mut *self.config_error.lock(), error.clone());
        if let Some(error) = error.filter(|error| Some(error) != told.as_ref()) {
            let message = format!("{error}; until that is mended, the default settings apply");
            self.client.show_message(MessageType::ERROR, text::printable(&message)).await;
        }
    }

    /// The innermost of the editor's folders that holds the file.
    fn workspace_of(&self, path: &Path) -> PathBuf {
        let folders = self.folders.lock();
        folders.iter().filter(|folder| path.starts_with(folder)).max().unwrap_or(&self.cwd).clone()
    }

    fn document(&self, uri: &Uri) -> Option<Document> {
        self.documents.lock().get(uri).cloned()
    }

    async fn update(&self, uri: Uri, text: String, version: i32) {
        let Some(path) = file_path(&uri) else { return };
        let (config, workspace) = (self.config(), self.workspace_of(&path));
        let Some(scope) = document::scope_of(&path, &workspace, &config) else {
            return self.forget(uri).await;
        };
        self.report_bad_config().await;
        let document = Document { path, workspace, scope, text: text.into() };
        let found = match self.keep(&uri, &document) {
            Ok(()) => {
                let findings = diagnostics::findings(&document, &config);
                findings.into_iter().map(|finding| finding.diagnostic).collect()
            }
            Err(cause) => vec![diagnostics::diagnostic(Range::default(), &Severity::Error, &cause)],
        };
        self.client.publish_diagnostics(uri, found, Some(version)).await;
    }

    /// A refused text still removes the one before it, which the user no longer sees.
    fn keep(&self, uri: &Uri, document: &Document) -> std::result::Result<(), String> {
        let mut documents = self.documents.lock();
        documents.remove(uri);
        if document.text.len() > MAX_DOCUMENT_BYTES {
            return Err(format!("it is larger than {} KiB; shorten it", MAX_DOCUMENT_BYTES >> 10));
        }
        if documents.len() >= MAX_DOCUMENTS {
            return Err(format!(
                "not checked, as {MAX_DOCUMENTS} definitions are open; close some"
            ));
        }
        documents.insert(uri.clone(), document.clone());
        Ok(())
    }

    async fn forget(&self, uri: Uri) {
        let was_kept = self.documents.lock().remove(&uri).is_some();
        if was_kept {
            self.client.publish_diagnostics(uri, Vec::new(), None).await;
        }
    }

    /// Trust is never judged by the default settings.
    fn standing(&self, document: &Document, shown: &Definition) -> Standing {
        match self.source.current() {
            Ok(config) => Standing::of(document, shown, &config),
            Err(error) => Standing::Blocked(format!("unknown: {error}")),
        }
    }

    fn approval_action(&self, uri: &Uri, document: &Document) -> Option<CodeAction> {
        let shown = document.check(&self.config()).definition?;
        let Standing::NeedsApproval { name, digest } = self.standing(document, &shown) else {
            return None;
        };
        let title = format!("Approve {name} for this workspace");
        let arguments = vec![json!(uri), json!(digest)];
        let command = Command::new(title.clone(), APPROVE.into(), Some(arguments));
        // It has no kind, so an editor that applies fixes by itself never picks it.
        Some(CodeAction { title, command: Some(command), ..CodeAction::default() })
    }

    /// Approves only if the offer, the editor's text and the saved file are all the same.
    fn approve(&self, uri: &Uri, offered: &str) -> anyhow::Result<String> {
        use anyhow::{Context, bail, ensure};

        ensure!(
            !self.source.env().is_agent_command(),
            "an agent cannot approve for itself: the operator must do it in their own editor"
        );
        let document = self.document(uri).context("the file is not an open definition")?;
        let shown = document.check(&self.config()).definition.context("the file has errors")?;
        let (name, digest) = match self.standing(&document, &shown) {
            Standing::NeedsApproval { name, digest } => (name, digest),
            Standing::Trusted => return Ok(format!("{} is already trusted.", shown.name)),
            other => bail!("{other}"),
        };
        ensure!(digest == offered, "the file has changed since the offer; review it again");
        let admin = FileAdmin::new(self.source.clone());
        admin.trust_subagent(Some(document.workspace), name.clone(), Some(digest))?;
        Ok(format!("Approved {name}. A change to the file needs a new approval."))
    }
}

fn file_path(uri: &Uri) -> Option<PathBuf> {
    let is_file = uri.scheme().as_str().eq_ignore_ascii_case("file");
    uri.to_file_path().filter(|_| is_file).map(Into::into)
}

impl LanguageServer for DefinitionServer {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        #[expect(deprecated, reason = "an editor with one folder may send only this")]
        let folders = folders.chain(params.root_uri);
        *self.folders.lock() = folders.filter_map(|uri| file_path(&uri)).collect();
        let capabilities = ServerCapabilities {
            text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
            completion_provider: Some(CompletionOptions::default()),
            hover_provider: Some(true.into()),
            code_action_provider: Some(true.into()),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: vec![APPROVE.into()],
                ..ExecuteCommandOptions::default()
            }),
            ..ServerCapabilities::default()
        };
        let version = Some(env!("CARGO_PKG_VERSION").into());
        Ok(InitializeResult {
            capabilities,
            server_info: Some(ServerInfo { name: "coddy".into(), version }),
            ..InitializeResult::default()
        })
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, text, version, .. } = params.text_document;
        self.update(uri, text, version).await;
    }

    async fn did_change(&self, mut params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        if let Some(change) = params.content_changes.pop() {
            self.update(uri, change.text, version).await;
        }
    }

    /// The text is known already, and the library would log a save as unhandled.
    async fn did_save(&self, _: DidSaveTextDocumentParams) {}

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.forget(params.text_document.uri).await;
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position;
        let Some(document) = self.document(&text_document.uri) else { return Ok(None) };
        Ok(completion::complete(&document.text, position, &self.config()).map(Into::into))
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        let Some(document) = self.document(&at.text_document.uri) else { return Ok(None) };
        let standing = |shown: &Definition| self.standing(&document, shown);
        Ok(hover::hover(&document, at.position, &self.config(), standing))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let uri = &params.text_document.uri;
        let Some(document) = self.document(uri) else { return Ok(None) };
        let only = params.context.only.as_ref();
        let mut actions = Vec::new();
        if only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX)) {
            let findings = diagnostics::findings(&document, &self.config()).into_iter();
            actions.extend(findings.filter_map(|finding| finding.quick_fix(uri, params.range)));
        }
        if only.is_none() {
            actions.extend(self.approval_action(uri, &document));
        }
        Ok(Some(actions.into_iter().map(Into::into).collect()))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let arguments = serde_json::from_value::<(Uri, String)>(params.arguments.into());
        let (APPROVE, Ok((uri, digest))) = (params.command.as_str(), arguments) else {
            return Err(Error::invalid_params(format!("expected {APPROVE} with a URI and digest")));
        };
        let done = self.approve(&uri, &digest).map_err(|cause| {
            Error::invalid_params(text::printable(&format!("not approved: {cause}")).into_owned())
        })?;
        self.client.show_message(MessageType::INFO, done).await;
        Ok(None)
    }
}
