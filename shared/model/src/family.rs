//! Whose model it is. That decides the rules of a request, whichever server passes it on.

const MISTRAL: &[&str] = &["stral", "mixtral", "pixtral", "voxtral"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Family {
    Claude,
    /// GPT and the o-series.
    OpenAi,
    Gemini,
    Gemma,
    DeepSeek,
    Mistral,
    Other,
}

impl Family {
    pub fn of(api_id: &str) -> Self {
        let name = api_id.rsplit('/').next().unwrap_or(api_id).to_ascii_lowercase();
        let is_o_series = matches!(name.split('-').next(), Some("o1" | "o3" | "o4"));
        match name.as_str() {
            // Open weights, which others serve by their own rules.
            name if name.contains("gpt-oss") || name.contains("distill") => Self::Other,
            name if name.contains("claude") => Self::Claude,
            name if name.contains("gpt-") || is_o_series => Self::OpenAi,
            name if name.contains("gemini") => Self::Gemini,
            name if name.contains("gemma") => Self::Gemma,
            name if name.starts_with("deepseek") => Self::DeepSeek,
            name if MISTRAL.iter().any(|word| name.contains(word)) => Self::Mistral,
            _ => Self::Other,
        }
    }
}
