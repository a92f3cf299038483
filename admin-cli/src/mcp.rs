//! The `mcp` commands.

use coddy_admin_api::{AdminClient, McpList, McpRow};
use serde_json::{Value, json};

use crate::output::{Report, Tone};
use crate::receipts::withdrawal;
use crate::{Context, Failure, mcp_login};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the servers of the home and the project, and start none
    List,
    /// Show what a project's server runs, and approve it
    Trust {
        /// The name that `mcp list` shows
        name: String,
        /// Refuse unless the declaration has this digest
        #[arg(long)]
        digest: Option<String>,
    },
    /// Withdraw the approval of a project's server
    Untrust {
        /// The name that `mcp list` shows
        name: String,
    },
    /// Log in to a remote server with OAuth, in a browser
    Login(mcp_login::Options),
    /// Delete the login at a remote server
    Logout {
        /// The name that `mcp list` shows, or the server's URL
        name: String,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (admin, cwd) = (&context.admin, context.cwd.clone());
        match self {
            Self::List => report.show(&admin.list_mcp(cwd).await?, show_list),
            Self::Trust { name, digest } => trust(&name, digest, context, report).await,
            Self::Login(options) => mcp_login::log_in(options, context, report).await,
            Self::Logout { name } => mcp_login::log_out(&name, context, report).await,
            Self::Untrust { name } => {
                let revoked = admin.untrust_mcp(cwd, name.clone()).await?;
                report.show(&json!({"revoked": revoked}), |_, report| {
                    report.line(withdrawal(&name, revoked));
                })
            }
        }
    }
}

/// Approves by the digest that it shows, so a declaration swapped in between fails.
async fn trust(
    name: &str,
    digest: Option<String>,
    context: &Context,
    report: &mut Report,
) -> anyhow::Result<()> {
    let McpList { items, problems } = context.admin.list_mcp(context.cwd.clone()).await?;
    report.warn_each(&problems);
    let Some(row) = items.into_iter().rfind(|row| row.name == name) else {
        let problem = format!("unknown MCP server {name:?}; `mcp list` shows the known ones");
        anyhow::bail!(Failure::NotFound.because(problem));
    };
    let Some(Value::Object(declaration)) = &row.declaration else {
        return report.show(&row, |_, report| {
            report.line(format!("{name} is declared in the home and needs no approval."));
        });
    };
    let digest = digest.unwrap_or_else(|| row.digest.clone());
    context.admin.trust_mcp(context.cwd.clone(), name.into(), digest).await?;
    let approved = json!({"name": name, "digest": row.digest, "declaration": declaration});
    report.show(&approved, |_, report| {
        declaration.iter().for_each(|(key, value)| report.line(format!("{key}: {value}")));
        report.line(format!("digest: {}", row.digest));
        report.line(Tone::Good.of(format!("Approved {name}. A change needs a new approval.")));
    })
}

fn show_list(list: &McpList, report: &mut Report) {
    let cells = |McpRow { name, scope, transport, state, .. }: &McpRow| {
        [name.clone(), scope.clone(), transport.clone(), state.to_string()]
    };
    report.table(["NAME", "SCOPE", "TRANSPORT", "STATE"], list.items.iter().map(cells));
    report.line(format!("(total {})", list.items.len()));
    report.warn_each(&list.problems);
}
