//! From the arguments that a model wrote to a typed value, or to a message that it can act on.

use coddy_config::text::clip;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A type error quotes the value, which can be a whole file.
const MAX_PROBLEM_CHARS: usize = 300;

/// `T` may read only some of the arguments: the engine has refused unknown ones before. No text at
/// all is an empty object.
pub fn parse_arguments<T: DeserializeOwned>(tool: &str, arguments: &str) -> Result<T, String> {
    let refuse = |problem: String| invalid(tool, &problem);
    let object = match arguments.trim() {
        "" => Map::new(),
        text => serde_json::from_str(text)
            .map_err(|error| refuse(format!("expected one JSON object ({error})")))?,
    };
    serde_path_to_error::deserialize(Value::Object(object)).map_err(|error| {
        refuse(match error.path().iter().next() {
            Some(_) => format!("`{}`: {}", error.path(), error.inner()),
            None => error.inner().to_string(),
        })
    })
}

pub(crate) fn invalid(tool: &str, problem: &str) -> String {
    invalid_arguments(tool, &clip(problem, MAX_PROBLEM_CHARS))
}

pub fn invalid_arguments(tool: &str, problem: &str) -> String {
    format!("Invalid arguments for {tool}: {problem}. Correct them and call it again.")
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::lenient;

    #[derive(Debug, Deserialize)]
    struct Sample {
        path: String,
        #[serde(default, deserialize_with = "lenient::number")]
        limit: Option<u64>,
        #[serde(default, deserialize_with = "lenient::flag")]
        all: Option<bool>,
    }

    #[test]
    fn numbers_and_flags_are_taken_as_small_models_send_them() {
        for (rest, limit, all) in [
            (r#""keep":true"#, None, None),
            (r#""limit":5,"all":false"#, Some(5), Some(false)),
            (r#""limit":"5","all":"True""#, Some(5), Some(true)),
            (r#""limit":5.0,"all":null"#, Some(5), None),
            (r#""limit":null,"all":"""#, None, None),
        ] {
            let read: Sample = parse_arguments("t", &format!(r#"{{"path":"a",{rest}}}"#)).unwrap();
            assert_eq!((&*read.path, read.limit, read.all), ("a", limit, all), "{rest}");
        }
    }

    #[test]
    fn a_refusal_names_the_argument() {
        for (arguments, problem) in [
            ("", "missing field `path`"),
            (r#"{"path":1}"#, "`path`: invalid type: integer `1`, expected a string"),
            (r#"{"path":"a","limit":-1}"#, "`limit`: expected a whole number, 0 or more"),
            (r#"{"path":"a","limit":1.5}"#, "`limit`: expected a whole number, 0 or more"),
            (r#"{"path":"a","all":"maybe"}"#, "`all`: expected true or false"),
            ("{", "expected one JSON object (EOF while parsing an object at line 1 column 1)"),
        ] {
            assert_eq!(
                parse_arguments::<Sample>("t", arguments).unwrap_err(),
                format!("Invalid arguments for t: {problem}. Correct them and call it again.")
            );
        }
    }
}
