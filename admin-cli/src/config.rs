//! `config get`, `set`, `check` and `path`.

use coddy_admin_api::{AdminClient, ConfigCheck};
use serde_json::Value;

use crate::Context;
use crate::output::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the settings in force, with defaults and without secrets
    Get {
        /// A dotted key, such as subagents.max_depth or models.0 [default: all]
        key: Option<String>,
    },
    /// Change one setting or several, and keep the rest of the file as it is
    Set {
        /// A dotted key, such as subagents.max_depth or models.0
        key: String,
        /// Text, a JSON list, a JSON object to merge, or null to remove the key
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Check the configuration file
    Check,
    /// Print the path of the configuration file
    Path,
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let admin = &context.admin;
        match self {
            Self::Get { key } => {
                report.show(&admin.get_config(key.clone()).await?, |value, report| match value {
                    Value::Object(_) | Value::Array(_) => {
                        show_values(key.as_deref().unwrap_or_default(), value, report)
                    }
                    Value::String(text) => report.line(text),
                    other => report.line(other.to_string()),
                })
            }
            Self::Set { key, value } => {
                report.show(&admin.set_config(key, parse_value(value)?).await?, |update, report| {
                    show_values(&update.key, &update.value, report);
                    report.warn_each(&update.check.warnings);
                })
            }
            Self::Check => {
                report.show(&admin.check_config(context.cwd.clone()).await?, |check, report| {
                    let ConfigCheck { file, warnings, .. } = check;
                    let verdict =
                        if file.exists { "is valid" } else { "does not exist; defaults apply" };
                    report.line(format!("{} {verdict}.", file.path.display()));
                    report.warn_each(warnings);
                })
            }
            Self::Path => report.show(&admin.config_path().await?, |file, report| {
                report.line(file.path.to_string_lossy())
            }),
        }
    }
}

/// Numbers and booleans can stay text, since the key decides what its value is read as.
fn parse_value(value: String) -> anyhow::Result<Value> {
    if value != "null" && !value.trim_start().starts_with(['{', '[', '"']) {
        return Ok(Value::String(value));
    }
    serde_json::from_str(&value).map_err(|error| {
        crate::usage(&format!(
            r#"the value is not valid JSON ({error}); write it like '{{"key": 1}}' or '["a", "b"]'"#
        ))
    })
}

/// A line for each value, under the key that sets it.
fn show_values(key: &str, value: &Value, report: &mut Report) {
    let mut below = |name: &str, value| {
        show_values(format!("{key}.{name}").trim_start_matches('.'), value, report)
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| below(name, value)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().enumerate().for_each(|(index, item)| below(&index.to_string(), item))
        }
        _ => report.line(format!("{key} = {value}")),
    }
}
