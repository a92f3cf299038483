//! How prompts and endings read in a chat, and how long text is cut into messages.

use coddy_store::{PermissionRequest, Stop};

pub const WITHDRAWN: &str = "No longer waiting";

/// In UTF-16 units. Telegram takes 4096, and a prompt needs room for its verdict.
const MAX_PIECE_UNITS: usize = 4_000;
/// The diff of many files, or a long script, would bury the buttons under dozens of messages.
const MAX_CHANGE_BYTES: usize = 12_000;

pub fn question(permission: &PermissionRequest) -> String {
    let mut change = permission.change_as_text();
    let where_to_read = match (&permission.combined, &permission.workflow) {
        (Some(_), _) => Some("/diff shows it"),
        (_, Some(_)) => Some(
            "before you allow it, read all of the script on the web page or with `coddy prompts list`",
        ),
        _ => None,
    };
    if let Some((text, where_to_read)) = change.as_mut().zip(where_to_read)
        && text.len() > MAX_CHANGE_BYTES
    {
        text.truncate(text.floor_char_boundary(MAX_CHANGE_BYTES));
        *text += &format!("\n[The rest is not shown here; {where_to_read}.]");
    }
    let parts = [Some(permission.title()), permission.origin(), permission.reason.clone(), change];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

/// Empty for a turn whose answer, or notice, says it all.
pub fn ending(stop: &Stop) -> String {
    match stop {
        Stop::Refusal => "The model refused that message.".into(),
        Stop::Cancelled | Stop::Interrupted => "The turn was stopped before its end.".into(),
        _ => stop.error().map(|error| format!("The turn failed: {error}")).unwrap_or_default(),
    }
}

/// Cuts after a line or a word where one is near. No service takes a blank piece.
pub fn split(mut text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let mut units = 0;
        let overflow = text.find(|c: char| {
            units += c.len_utf16();
            units > MAX_PIECE_UNITS
        });
        let end = overflow.map_or(text.len(), |limit| {
            let after =
                |gap| text[..limit].rfind(gap).filter(|&at| at > limit / 2).map(|at| at + 1);
            after('\n').or_else(|| after(' ')).unwrap_or(limit)
        });
        let (piece, rest) = text.split_at(end);
        pieces.extend((!piece.trim().is_empty()).then(|| piece.to_owned()));
        text = rest;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fit_and_add_up_to_the_text() {
        let mut random = fastrand::Rng::with_seed(9);
        for kinds in [1, 3, 4, 5] {
            let pick = |_| ['🙂', 'я', 'a', ' ', '\n'][random.usize(..kinds)];
            let text: String = (0..20_000).map(pick).chain(['.']).collect();
            let pieces = split(&text);
            assert!(pieces.iter().all(|piece| piece.encode_utf16().count() <= MAX_PIECE_UNITS));
            assert!(pieces.concat() == text);
        }
        assert!(split(" \n").is_empty());
    }
}
