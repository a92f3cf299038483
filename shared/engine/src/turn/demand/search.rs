//! Ranks named things by how well they answer a few words.

use std::collections::HashMap;

use coddy_config::text::clip;

const MAX_QUERY_CHARS: usize = 400;
const MAX_TERMS: usize = 16;
/// Up to here a refusal gives every name, and past it the nearest.
const MAX_CHOICES: usize = 24;
const MAX_NEAREST: usize = 8;
/// What a word counts for in a name, beside one in a description.
const NAME_WEIGHT: f32 = 3.0;
/// A text of this many words counts in full. A longer one is likelier to hold any word.
const USUAL_WORDS: f32 = 30.0;
const FILLERS: &str =
    "a an and are as at be by for from in is it me my of on or that the this to with";

/// The words of a name or a text, in lower case. `getPageID` has three.
pub(super) fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut before) = (Vec::new(), String::new(), ' ');
    // Chinese and Japanese leave no blanks between words.
    let stands_alone = |c: char| c >= '\u{2e80}';
    for c in text.chars().chain([' ']) {
        let begins = (c.is_uppercase() && before.is_lowercase()) || stands_alone(c.max(before));
        if !word.is_empty() && (begins || !c.is_alphanumeric()) {
            words.push(std::mem::take(&mut word));
        }
        if c.is_alphanumeric() {
            word.extend(c.to_lowercase());
        }
        before = c;
    }
    words
}

pub(super) fn is_filler(word: &str) -> bool {
    coddy_config::text::is_listed(FILLERS, word)
}

/// Alike for `query` and `queries`, or `create`, `created` and `creating`.
fn stem(word: &str) -> &str {
    let mut stems = ["ies", "ing", "ed", "es", "s", "e", "y"].into_iter().filter_map(|ending| {
        word.strip_suffix(ending).filter(|stem| stem.len() >= 3 && !word.ends_with("ss"))
    });
    stems.next().unwrap_or(word)
}

/// From 0 to 1. A word also meets its abbreviation and its misspelling.
fn likeness(term: &str, word: &str) -> f32 {
    let (term_stem, word_stem) = (stem(term), stem(word));
    let shorter = term_stem.len().min(word_stem.len());
    if term_stem == word_stem {
        1.0
    } else if shorter >= 4 && (term.starts_with(word_stem) || word.starts_with(term_stem)) {
        0.6
    } else if term.len() >= 5
        && term.len().abs_diff(word.len()) <= 1
        && strsim::osa_distance(term, word) == 1
    {
        0.4
    } else {
        0.0
    }
}

struct Query {
    terms: Vec<String>,
    /// For each word that was met, its likeness to each term.
    met: HashMap<String, Vec<f32>>,
}

impl Query {
    fn new(query: &str) -> Self {
        let mut terms = Vec::new();
        // `GitHub` is looked for whole too, as it is in `github__search`.
        for word in words(&query.to_lowercase()).into_iter().chain(words(query)) {
            if !is_filler(&word) && !terms.contains(&word) && terms.len() < MAX_TERMS {
                terms.push(word);
            }
        }
        Self { terms, met: HashMap::new() }
    }

    /// For each term, how well `text` holds it. Also the number of its words, and of those asked for.
    fn meet(&mut self, text: &str) -> (Vec<f32>, f32, f32) {
        let (mut best, words) = (vec![0.0_f32; self.terms.len()], words(text));
        // The same for a `GitHub` in the text.
        let mixed = text.split(|c: char| !c.is_alphanumeric());
        let mixed = mixed.filter(|word| word.chars().skip(1).any(char::is_uppercase));
        let (count, mut asked) = (words.len() as f32, 0.0);
        for word in words.into_iter().chain(mixed.map(str::to_lowercase)) {
            let likenesses = self.met.entry(word).or_insert_with_key(|word| {
                self.terms.iter().map(|term| likeness(term, word)).collect()
            });
            asked += likenesses.iter().copied().fold(0.0, f32::max);
            for (best, &likeness) in best.iter_mut().zip(&*likenesses) {
                *best = best.max(likeness);
            }
        }
        (best, count.max(1.0), asked)
    }

    /// What each term is worth in one thing.
    fn worth(&mut self, name: &str, text: &str) -> Vec<f32> {
        let (in_name, name_words, asked) = self.meet(name);
        let (in_text, text_words, _) = self.meet(text);
        // `get_issue` answers "get issue" better than `get_issue_comments` does.
        let name_weight = NAME_WEIGHT * (1.0 + (asked / name_words).min(1.0)) / 2.0;
        let text_weight = (USUAL_WORDS / text_words).sqrt().min(1.0);
        let both = in_name.into_iter().zip(in_text);
        both.map(|(name, text)| name * name_weight + text * text_weight).collect()
    }
}

/// The places of those that match, each a name and a text, with their scores. The best is first.
pub(super) fn rank<'a>(
    query: &str,
    things: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<(usize, f32)> {
    let mut query = Query::new(&clip(query, MAX_QUERY_CHARS));
    let worths: Vec<_> = things.map(|(name, text)| query.worth(name, text)).collect();
    // A word that few things hold says more.
    let rarity = |term: usize| {
        let holders = worths.iter().filter(|worth| worth[term] > 0.0).count();
        (1.0 + worths.len() as f32 / holders.max(1) as f32).ln()
    };
    let rarities: Vec<_> = (0..query.terms.len()).map(rarity).collect();
    let score = |worth: &Vec<f32>| {
        let held = worth.iter().filter(|&&worth| worth > 0.0).count() as f32;
        worth.iter().zip(&rarities).map(|(worth, rarity)| worth * rarity).sum::<f32>() * held.sqrt()
    };
    let mut ranked: Vec<_> = worths.iter().map(score).enumerate().collect();
    ranked.retain(|(_, score)| *score > 0.0);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

/// For the end of the refusal of a name that is none of `names`.
pub(crate) fn choices(wanted: &str, names: &[&str]) -> String {
    if names.len() <= MAX_CHOICES {
        return format!("available: {}", names.join(", "));
    }
    let ranked = rank(wanted, names.iter().map(|&name| (name, "")));
    let nearest: Vec<_> = ranked.iter().take(MAX_NEAREST).map(|&(at, _)| names[at]).collect();
    let near = match nearest.is_empty() {
        true => format!("none of the {} has a name like it", names.len()),
        false => format!("the nearest of {}: {}", names.len(), nearest.join(", ")),
    };
    format!("{near}. use_tool with `search` finds them by what they do")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_answer_comes_first() {
        let things = [
            ("github__get_issue_comments", "Get the comments of an issue"),
            ("github__get_issue", "Get an issue"),
            ("github__create_issue", "Open a new issue in a repository"),
            ("db__runQuery", "Run SQL on a PostgreSQL database"),
            ("k8s-expert", "Deploys to Kubernetes"),
            ("translator", "把文档翻译成英文"),
        ];
        for (query, expected) in [
            ("get issue", Some("github__get_issue")),
            ("creating GitHub issues", Some("github__create_issue")),
            ("comment", Some("github__get_issue_comments")),
            ("queries", Some("db__runQuery")),
            ("postgres", Some("db__runQuery")),
            ("repo", Some("github__create_issue")),
            ("kuberentes", Some("k8s-expert")),
            ("翻译", Some("translator")),
            ("the weather in a town", None),
            ("", None),
        ] {
            let best = rank(query, things.into_iter()).first().map(|&(at, _)| things[at].0);
            assert_eq!(best, expected, "{query}");
        }
    }

    #[test]
    fn a_wrong_name_gets_all_of_few_names_and_the_nearest_of_many() {
        assert_eq!(choices("x", &["a", "b"]), "available: a, b");
        let mut names = vec!["python-pro"; 100];
        names.push("code-reviewer");
        assert!(
            choices("code_reveiwer", &names).starts_with("the nearest of 101: code-reviewer. ")
        );
        assert_eq!(choices("python", &names).matches("python-pro").count(), MAX_NEAREST);
        assert!(choices("x", &names).starts_with("none of the 101"));
    }
}
