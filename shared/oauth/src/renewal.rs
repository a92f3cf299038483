//! Using a stored login. Each request reads the file, and one process at a time refreshes it.

use std::sync::Arc;

use anyhow::Context;
use coddy_config::Config;
use parking_lot::Mutex;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{
    AuthClient, AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest, StoredCredentials,
};
use url::{Url, form_urlencoded};

use crate::network::Network;
use crate::store::{Login, LoginFile};

/// `client` with the tokens of the login at `url`, if there is one.
pub async fn signed_client(
    client: &reqwest::Client,
    url: &Url,
    config: &Config,
) -> anyhow::Result<Option<AuthClient<reqwest::Client>>> {
    let file = LoginFile::of(url, config);
    let Some(login) = file.read()? else { return Ok(None) };
    let renewal = Arc::new(Renewal {
        file,
        network: Network::for_server(url, &config.env),
        last_loaded: Mutex::default(),
        is_overtaken: Mutex::default(),
    });
    let mut manager =
        AuthorizationManager::new_with_oauth_http_client(url.clone(), renewal.clone()).await?;
    manager.set_credential_store(Store(renewal));
    manager.set_metadata(login.metadata);
    // A refresh does not use the address of the callback.
    let mut registered = OAuthClientConfig::new(login.credentials.client_id, url.as_str());
    registered.client_secret = login.client_secret;
    manager.configure_client(registered)?;
    Ok(Some(AuthClient::new(client.clone(), manager)))
}

/// The way to the token endpoint, for refreshes only.
struct Renewal {
    file: LoginFile,
    network: Network,
    /// The access token that the library has last seen.
    last_loaded: Mutex<Option<String>>,
    /// Another connection has refreshed that token while this one waited for the lock.
    is_overtaken: Mutex<bool>,
}

impl Renewal {
    fn login(&self) -> anyhow::Result<Login> {
        self.file.read()?.context("the user has logged out")
    }

    async fn refresh(
        &self,
        mut request: http::Request<Vec<u8>>,
    ) -> anyhow::Result<http::Response<Vec<u8>>> {
        let login = self.login()?;
        if *self.is_overtaken.lock() {
            // A second refresh may revoke the token that the other is about to use.
            return Ok(http::Response::new(serde_json::to_vec(&login.credentials.token_response)?));
        }
        *request.body_mut() = with_resource(request.body(), &login.resource).into_bytes();
        self.network.send(request).await
    }
}

impl OAuthHttpClient for Renewal {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { Ok(self.refresh(request.request).await?) })
    }
}

/// Without a new discovery the library names the server's URL, which the login may not have.
fn with_resource(form: &[u8], resource: &str) -> String {
    let others = form_urlencoded::parse(form).filter(|(key, _)| key != "resource");
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(others).append_pair("resource", resource).finish()
}

struct Store(Arc<Renewal>);

fn failure(error: anyhow::Error) -> AuthError {
    AuthError::CredentialStoreError(format!("{error:#}"))
}

#[async_trait::async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let login = self.0.file.read().map_err(failure)?;
        *self.0.last_loaded.lock() = login.as_ref().and_then(|it| it.token("access_token"));
        Ok(login.map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let login = self.0.login().map_err(failure)?;
        self.0.file.write(&Login { credentials, ..login }).map_err(failure)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        let _lock = self.0.file.lock().await.map_err(failure)?;
        self.0.file.remove().map_err(failure)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = self.0.file.lock().await.map_err(failure)?;
        let stored = self.0.file.read().map_err(failure)?.and_then(|it| it.token("access_token"));
        *self.0.is_overtaken.lock() = stored != *self.0.last_loaded.lock();
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refresh_names_the_resource_of_the_login() {
        assert_eq!(
            with_resource(b"resource=https%3A%2F%2Fa%2Fmcp&refresh_token=b%2Bc", "https://a"),
            "refresh_token=b%2Bc&resource=https%3A%2F%2Fa"
        );
    }
}
