//! Logging in, and out.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};
use coddy_config::Config;
use coddy_config::text::clip;
use http::header::CONTENT_TYPE;
use rmcp::transport::auth::{AuthorizationCallback, AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{AuthorizationManager, CredentialStore, InMemoryCredentialStore};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use url::{Url, form_urlencoded};

use crate::callback::{Callback, parameter};
use crate::network::{Network, require_safe};
use crate::store::{Login, LoginFile};

const WAIT_LIMIT: Duration = Duration::from_secs(600);

pub struct Wishes {
    /// Of a client that the user has registered. Without one, coddy registers itself.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// Besides those that the server asks for.
    pub scopes: Vec<String>,
    /// Of the callback. 0 is any free one.
    pub port: u16,
}

/// A login that waits for the user's consent. An earlier one stays until this has succeeded.
pub struct Attempt {
    /// What the user opens in a browser.
    pub page: Url,
    state: String,
    manager: AuthorizationManager,
    received: InMemoryCredentialStore,
    metadata: AuthorizationMetadata,
    resource: String,
    client_secret: Option<String>,
    file: LoginFile,
    visits: mpsc::Receiver<Url>,
    _callback: JoinSet<()>,
}

impl Attempt {
    pub async fn begin(url: &Url, wishes: Wishes, config: &Config) -> anyhow::Result<Self> {
        require_safe(url, url)?;
        let network = Arc::new(Network::for_server(url, &config.env));
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(url.clone(), network).await?;
        let received = InMemoryCredentialStore::new();
        manager.set_credential_store(received.clone());
        let found = manager.resolve_metadata().await?;
        manager.set_metadata(found.metadata.clone());
        let callback = Callback::listen(wishes.port).await?;
        let mut scopes = manager.select_initial_scopes(&[]).await;
        scopes.retain(|scope| !wishes.scopes.contains(scope));
        let scopes = Vec::from_iter(scopes.iter().chain(&wishes.scopes).map(String::as_str));
        let client_secret = match wishes.client_id {
            Some(id) => {
                let mut client = OAuthClientConfig::new(id, callback.url.as_str());
                client.client_secret = wishes.client_secret.clone();
                manager.configure_client(client)?;
                wishes.client_secret
            }
            None => {
                let advice = if found.source.is_discovered() {
                    "it did not register coddy; register a client there, and pass --client-id"
                } else {
                    "it offers no OAuth login; if it wants a key, put that in its headers"
                };
                let client = manager.register_client("coddy", callback.url.as_str(), &scopes).await;
                client.context(advice)?.client_secret
            }
        };
        let page: Url = manager.get_authorization_url(&scopes).await?.parse()?;
        require_safe(&page, url)?;
        let state = parameter(&page, "state").context("the login page's address has no state")?;
        let ((sender, visits), mut serving) = (mpsc::channel(1), JoinSet::new());
        serving.spawn(callback.serve(state.clone(), sender));
        Ok(Self {
            resource: parameter(&page, "resource").unwrap_or_else(|| url.to_string()),
            metadata: found.metadata,
            file: LoginFile::of(url, config),
            _callback: serving,
            page,
            state,
            manager,
            received,
            client_secret,
            visits,
        })
    }

    /// Waits for the browser, or for the address that it ended on to be `pasted`. A line that is
    /// not that address is `refused`, and the wait goes on.
    pub async fn finish(
        mut self,
        mut pasted: mpsc::Receiver<String>,
        refused: impl Fn(),
    ) -> anyhow::Result<()> {
        let mut late = std::pin::pin!(tokio::time::sleep(WAIT_LIMIT));
        let answer = loop {
            tokio::select! {
                Some(visited) = self.visits.recv() => break visited,
                Some(line) = pasted.recv() => match Url::parse(line.trim()) {
                    Ok(url) if parameter(&url, "state").as_ref() == Some(&self.state) => break url,
                    _ => refused(),
                },
                () = &mut late => bail!("no answer came in {} s", WAIT_LIMIT.as_secs()),
            }
        };
        if let Some(error) = parameter(&answer, "error") {
            let why = parameter(&answer, "error_description").unwrap_or(error);
            bail!("the login was refused: {}", clip(&why, 300));
        }
        let AuthorizationCallback { code, issuer, .. } =
            AuthorizationCallback::from_redirect_url(answer.as_str())?;
        let Self { manager, state, metadata, resource, client_secret, file, received, .. } = self;
        manager.exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref()).await?;
        let credentials = received.load().await?.context("the server gave no token")?;
        let _lock = file.lock().await?;
        let made_at = SystemTime::now();
        file.write(&Login { made_at, metadata, resource, client_secret, credentials })
    }
}

/// Deletes the login at `url`. If there was one, says whether the server has revoked it too.
pub async fn log_out(url: &Url, config: &Config) -> anyhow::Result<Option<bool>> {
    let file = LoginFile::of(url, config);
    if !file.exists() {
        return Ok(None);
    }
    let lock = file.lock().await?;
    let login = file.read().ok().flatten();
    file.remove()?;
    drop(lock);
    let Some(login) = login else { return Ok(Some(false)) };
    Ok(Some(revoke(&login, &Network::for_server(url, &config.env)).await.is_ok()))
}

/// RFC 7009. Revoking the refresh token ends the access tokens too.
async fn revoke(login: &Login, network: &Network) -> anyhow::Result<()> {
    let endpoint = login.metadata.additional_fields.get("revocation_endpoint");
    let endpoint = endpoint.and_then(|it| it.as_str()).context("it revokes nothing")?;
    let token = login.token("refresh_token").or_else(|| login.token("access_token"));
    let form = form_urlencoded::Serializer::new(String::new())
        .append_pair("token", &token.context("there is no token")?)
        .append_pair("client_id", &login.credentials.client_id)
        .extend_pairs(login.client_secret.iter().map(|secret| ("client_secret", secret)))
        .finish();
    let request = http::Request::post(endpoint)
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(form.into_bytes())?;
    ensure!(network.send(request).await?.status().is_success(), "it refused");
    Ok(())
}
