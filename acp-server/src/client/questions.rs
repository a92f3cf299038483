//! The questions in an elicitation form, whose fields are `q1`, `q2`… and perhaps `q1_other`.

use serde::Deserialize;
use serde_json::Value;

pub struct Question {
    key: String,
    pub text: String,
    pub options: Vec<Offered>,
    pub takes_many: bool,
    pub takes_words: bool,
}

#[derive(Deserialize)]
pub struct Offered {
    #[serde(rename = "const")]
    pub label: String,
    pub description: Option<String>,
}

impl Question {
    pub fn all_of(form: &Value) -> Vec<Self> {
        let fields = &form["requestedSchema"]["properties"];
        let question = |number: usize| {
            let key = format!("q{number}");
            let field = fields.get(&key)?;
            let options = field.get("oneOf").unwrap_or(&field["items"]["anyOf"]);
            let options = Vec::<Offered>::deserialize(options).unwrap_or_default();
            Some(Self {
                text: field["description"].as_str().unwrap_or_default().into(),
                takes_many: field["type"] == "array",
                takes_words: options.is_empty() || fields.get(format!("{key}_other")).is_some(),
                options,
                key,
            })
        };
        (1..).map_while(question).collect()
    }

    /// The fields of an answer: the options at these places, and the person's own words.
    pub fn fields(&self, chosen: &[usize], words: &str) -> Vec<(String, Value)> {
        let mut labels = chosen.iter().filter_map(|&at| Some(self.options.get(at)?.label.as_str()));
        let own = match self.takes_many {
            _ if self.options.is_empty() => return vec![(self.key.clone(), words.into())],
            true => Some(labels.collect()),
            false => labels.next().map(Value::from),
        };
        let other = (!words.is_empty()).then(|| (format!("{}_other", self.key), words.into()));
        own.map(|own| (self.key.clone(), own)).into_iter().chain(other).collect()
    }
}
