//! What is wrong with the configuration, and where.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot find a home folder: set HOME or CODDY_HOME, or pass --home")]
    NoHome,
    #[error("cannot read {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: String },
    #[error("cannot write {}: {cause}", file.display())]
    Unwritable { file: PathBuf, cause: String },
    #[error("{}:{line}: {}{problem}", file.display(), if key.is_empty() { String::new() } else { format!("{key}: ") })]
    Invalid { file: PathBuf, line: usize, key: String, problem: String },
    #[error(
        "no model is configured: run `coddy login` in a terminal to store a key, and then try \
         again. Or set a variable such as ANTHROPIC_API_KEY or OPENAI_API_KEY in the \
         environment or in {}, or list providers and models in {}. For a local server, pass \
         --model ollama/NAME, or set OPENAI_BASE_URL and pass --model",
        env_file.display(), file.display()
    )]
    NoModel { file: PathBuf, env_file: PathBuf },
    #[error(
        "the provider {name} has no model: pass --model with the server's name for one, or add \
         `models: [{{model: {name}/<name>}}]` to {}",
        file.display()
    )]
    OnlyProvider { name: String, file: PathBuf },
    #[error("unknown model {id:?}; {}the configured models are: {}", suggest(near), known.join(", "))]
    UnknownModel { id: String, known: Vec<String>, near: Vec<String> },
    #[error(
        "model {id:?} needs a key for {name}: run `coddy login {name}`, or put {variable} in {}",
        env_file.display()
    )]
    NoKey { id: String, name: &'static str, variable: &'static str, env_file: PathBuf },
    #[error("model {id:?} names no configured provider; write it as <provider>/<id>, with one of: {}", known.join(", "))]
    UnknownProvider { id: String, known: Vec<String> },
}

fn suggest(near: &[String]) -> String {
    if near.is_empty() { String::new() } else { format!("near names are: {}; ", near.join(", ")) }
}
