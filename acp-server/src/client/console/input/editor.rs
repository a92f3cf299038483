//! The draft in the person's own editor.

use std::io::Write;

use anyhow::{Context, ensure};
use coddy_config::Env;
use coddy_config::text::without_bom;
use tokio::process::Command;

/// Returns what was saved. The terminal must be free for it.
pub async fn edit(text: &str, env: &Env) -> anyhow::Result<String> {
    let usual = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = env.get("VISUAL").or(env.get("EDITOR")).unwrap_or(usual);
    let mut file = tempfile::Builder::new().prefix("coddy-prompt-").suffix(".md").tempfile()?;
    file.write_all(text.as_bytes())?;
    let path = file.into_temp_path();
    // The variable may hold arguments, as in `code --wait`.
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    match cfg!(windows) {
        true => command.args(["/C", editor]),
        false => command.args(["-c", &format!("{editor} \"$1\""), "sh"]),
    };
    let status = command.arg(&path).status().await.context("cannot start an editor")?;
    ensure!(
        status.success(),
        "The draft is as it was: {editor} failed ({status}). VISUAL names the editor"
    );
    let saved = std::fs::read(&path).context("cannot read what the editor saved")?;
    Ok(without_bom(&String::from_utf8_lossy(&saved)).trim_end().to_owned())
}
