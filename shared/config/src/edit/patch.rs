//! Rewriting YAML text so that it holds another tree, touching only what differs.

use yaml_edit::{Document, Mapping, Sequence, YamlFile, YamlNode};

use crate::text::without_bom;
use crate::yaml::{self, Node};

/// `text` holds `old`. The result is read back, and is `None` unless it holds exactly `new`.
pub(super) fn rewrite(text: &str, old: &Node, new: &Node) -> Option<String> {
    if same(old, new) {
        return Some(text.to_owned());
    }
    let (bom, body) = text.split_at(text.len() - without_bom(text).len());
    let is_crlf = body.contains('\n') && body.matches('\n').count() == body.matches("\r\n").count();
    let before = if is_crlf { body.replace("\r\n", "\n") } else { body.to_owned() };
    let after = if *old == Node::Null {
        let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
        format!("{before}{gap}{}\n", block(new, "").trim_start())
    } else {
        let file: YamlFile = before.parse().ok()?;
        let comments = comments_of(&file);
        patch(&YamlNode::Mapping(file.document()?.as_mapping()?), old, new)?;
        restore(comments, &before, file.to_string())?
    };
    let after = if is_crlf { after.replace('\n', "\r\n") } else { after };
    same(&yaml::parse(&after).ok()?, new).then(|| format!("{bom}{after}"))
}

/// `None` where the value has to be written anew: a scalar, an alias, or another shape.
fn patch(syntax: &YamlNode, old: &Node, new: &Node) -> Option<()> {
    match (syntax, old, new) {
        (YamlNode::Mapping(mapping), Node::Map(_), Node::Map(_)) => patch_map(mapping, old, new),
        (YamlNode::Sequence(list), Node::List(old), Node::List(new)) if !new.is_empty() => {
            patch_list(list, old, new)
        }
        _ => None,
    }
}

fn patch_map(mapping: &Mapping, old: &Node, new: &Node) -> Option<()> {
    for (key, value) in new.entries() {
        let was = old.get(key);
        let in_place = || patch(&mapping.get(key.as_str())?, was?, value);
        if !was.is_some_and(|was| same(was, value)) && in_place().is_none() {
            let text = if mapping.is_flow_style() { flow(value) } else { block(value, "  ") };
            mapping.set(key.as_str(), fragment(&text)?);
        }
    }
    for (key, _) in old.entries().iter().filter(|(key, _)| new.get(key).is_none()) {
        mapping.remove(key.as_str());
    }
    Some(())
}

/// Items come and go where they stand, so that the others stay beside their comments.
fn patch_list(list: &Sequence, mut old: &[Node], new: &[Node]) -> Option<()> {
    let is_in = |items: &[Node], item: &Node| items.iter().any(|other| same(other, item));
    for (index, item) in new.iter().enumerate() {
        let wanted = &new[index..];
        while let [was, rest @ ..] = old
            && !same(was, item)
            && (is_in(rest, item) || old.len() > wanted.len())
            && !is_in(wanted, was)
        {
            list.remove(index);
            old = rest;
        }
        match old {
            [was, rest @ ..] if same(was, item) => old = rest,
            [was, rest @ ..] if !is_in(wanted, was) => {
                replace_item(list, index, was, item)?;
                old = rest;
            }
            _ => list.insert(index, fragment(&flow(item))?),
        }
    }
    old.iter().for_each(|_| _ = list.remove(new.len()));
    Some(())
}

fn replace_item(list: &Sequence, index: usize, was: &Node, item: &Node) -> Option<()> {
    match (list.get(index)?, item) {
        // `Sequence::set` would take the comment off the line.
        (YamlNode::Scalar(written), Node::Scalar(text)) => written.set_value(&scalar(text)),
        (syntax, _) if patch(&syntax, was, item).is_some() => {}
        _ => list.set(index, fragment(&flow(item))?).then_some(())?,
    }
    Some(())
}

fn comments_of(file: &YamlFile) -> Vec<String> {
    file.comments().map(|comment| comment.text().to_string()).collect()
}

/// Puts the comments that went with a value back, above the first line that changed.
fn restore(mut comments: Vec<String>, before: &str, mut after: String) -> Option<String> {
    for kept in comments_of(&after.parse().ok()?) {
        if let Some(index) = comments.iter().position(|comment| *comment == kept) {
            comments.remove(index);
        }
    }
    let lines = after.split_inclusive('\n').zip(before.split_inclusive('\n'));
    let unchanged = lines.take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum();
    let lost: String = comments.iter().flat_map(|comment| [comment, "\n"]).collect();
    after.insert_str(unchanged, &lost);
    Some(after)
}

/// Equal but for the order of keys, which `<<` does not keep.
fn same(a: &Node, b: &Node) -> bool {
    match (a, b) {
        (Node::Map(ours), Node::Map(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Node::List(a), Node::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}

fn fragment(value: &str) -> Option<YamlNode> {
    format!("value:{}", after_colon(value)).parse::<Document>().ok()?.get("value")
}

fn after_colon(value: &str) -> String {
    if value.starts_with('\n') { value.to_owned() } else { format!(" {value}") }
}

/// A line for each key of a mapping, and for each row of a list of mappings.
fn block(node: &Node, indent: &str) -> String {
    match node {
        Node::Map(entries) if !entries.is_empty() => {
            let deeper = format!("{indent}  ");
            let line = |(key, value): &(String, Node)| {
                format!("\n{indent}{}:{}", scalar(key), after_colon(&block(value, &deeper)))
            };
            entries.iter().map(line).collect()
        }
        Node::List(items) if matches!(items.first(), Some(Node::Map(_))) => {
            items.iter().map(|item| format!("\n{indent}- {}", flow(item))).collect()
        }
        _ => flow(node),
    }
}

fn flow(node: &Node) -> String {
    match node {
        Node::Null => "null".into(),
        Node::Scalar(text) => scalar(text),
        Node::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Node::Map(entries) => {
            let pairs = entries.iter().map(|(key, value)| scalar(key) + ": " + &flow(value));
            format!("{{{}}}", Vec::from_iter(pairs).join(", "))
        }
    }
}

/// Bare where that reads back as the same text, and otherwise quoted.
fn scalar(text: &str) -> String {
    let is_word = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || " _-./".contains(c));
    if is_word && yaml::parse(text).is_ok_and(|read| read.as_str() == Some(text)) {
        return text.to_owned();
    }
    serde_json::Value::from(text).to_string()
}
