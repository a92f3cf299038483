//! Servers that want the user to log in.

use std::time::SystemTime;

use coddy_catalog::{McpServer, McpTransport};
use coddy_config::Config;
use coddy_config::text::shell_word;
use coddy_oauth::LoginFile;
use reqwest::Url;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::Venue;

const UNAUTHORIZED: &str = "it answered 401 Unauthorized";
pub(super) const UNUSABLE: &str = "its login cannot be used";
const LACKS_SCOPE: &str = "it wants a scope that the login lacks";

/// When the user logged in to `server`, if they have.
pub(crate) fn logged_in_at(
    server: &McpServer,
    venue: &Venue,
    config: &Config,
) -> Option<SystemTime> {
    if server.transport != McpTransport::Http {
        return None;
    }
    LoginFile::of(&Url::parse(&venue.expand(server, config).url).ok()?, config).made_at()
}

/// The cause, if a login could mend it.
pub(super) fn refusal(error: &StreamableHttpError<reqwest::Error>) -> Option<String> {
    match error {
        StreamableHttpError::AuthRequired(_) => Some(UNAUTHORIZED.into()),
        // Without a challenge, the library has only words for it.
        StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 401") => {
            Some(UNAUTHORIZED.into())
        }
        StreamableHttpError::InsufficientScope(wanted) => {
            Some(format!("{LACKS_SCOPE} ({})", wanted.required_scope.as_ref()?))
        }
        StreamableHttpError::Auth(error) => Some(format!("{UNUSABLE}: {error}")),
        _ => None,
    }
}

/// Adds what to do, if `cause` is such a refusal.
pub(crate) fn with_remedy(cause: String, server: &McpServer) -> String {
    let options = match &cause {
        it if it.starts_with(UNAUTHORIZED) || it.starts_with(UNUSABLE) => "",
        it if it.starts_with(LACKS_SCOPE) => " --scope SCOPE",
        _ => return cause,
    };
    let login =
        format!("run `coddy mcp login {}{options}` in a terminal", shell_word(&server.name));
    if server.has_own_authorization() {
        format!("{cause}; check its Authorization header, or remove that and {login}")
    } else {
        format!("{cause}; {login}")
    }
}
