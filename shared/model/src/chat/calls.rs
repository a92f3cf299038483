//! Puts tool calls together from their fragments.
//!
//! OpenAI gives each call its own index, and an id and a name once. Other servers leave the index
//! out or never raise it, and drop, change or repeat ids and names. So a new call begins at a new
//! index, at another name, or when a call is named again after its arguments were whole.

use coddy_store::ToolCall;

use crate::content::is_blank;
use crate::error::Result;
use crate::reply::Draft;

pub(super) struct Fragment<'a> {
    pub index: Option<i64>,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

/// One slot for each call of the draft.
#[derive(Default)]
pub(super) struct Calls(Vec<Slot>);

#[derive(Default)]
struct Slot {
    index: Option<i64>,
    nesting: Nesting,
    /// Its name came again when it was whole: an echo, or the next call if arguments follow.
    named_again: bool,
}

impl Calls {
    /// Returns the place of the call that the fragment went to.
    pub fn add(&mut self, fragment: &Fragment<'_>, draft: &mut Draft) -> Result<Option<usize>> {
        let Fragment { index, id, name, arguments } = *fragment;
        if id.is_empty() && name.is_empty() && arguments.is_empty() {
            return Ok(self.latest(fragment, &draft.calls));
        }
        let at = match self.latest(fragment, &draft.calls) {
            None => self.open(index, id, name, draft)?,
            Some(at) if self.0[at].is_followed_by(fragment, &draft.calls[at]) => {
                let echoed = &draft.calls[at];
                let (id, name) =
                    if name.is_empty() { (&*echoed.id, &*echoed.name) } else { (id, name) };
                let (id, name) = (id.to_owned(), name.to_owned());
                self.open(index, &id, &name, draft)?
            }
            Some(at) => {
                self.0[at].named_again |= self.0[at].nesting.is_whole && !name.is_empty();
                if draft.calls[at].id.is_empty() {
                    draft.count(id.len())?;
                    draft.calls[at].id.push_str(id);
                }
                if draft.calls[at].name != name {
                    draft.count(name.len())?;
                    draft.calls[at].name.push_str(name);
                }
                at
            }
        };
        self.0[at].nesting.follow(arguments);
        draft.arguments(at, arguments)?;
        Ok(Some(at))
    }

    /// The call that the fragment would continue.
    fn latest(&self, fragment: &Fragment<'_>, calls: &[ToolCall]) -> Option<usize> {
        if fragment.index.is_some() {
            return self.0.iter().rposition(|slot| slot.index == fragment.index);
        }
        let by_id = calls.iter().rposition(|call| !call.id.is_empty() && call.id == fragment.id);
        by_id.or(calls.len().checked_sub(1))
    }

    fn open(
        &mut self,
        index: Option<i64>,
        id: &str,
        name: &str,
        draft: &mut Draft,
    ) -> Result<usize> {
        self.0.push(Slot { index, ..Slot::default() });
        draft.open_call(id, name)
    }
}

impl Slot {
    /// Whether the fragment starts the call after this one.
    fn is_followed_by(&self, fragment: &Fragment<'_>, call: &ToolCall) -> bool {
        let has_arguments = !is_blank(fragment.arguments);
        let has_new_id = !fragment.id.is_empty() && fragment.id != call.id;
        if fragment.name.is_empty() || call.name.is_empty() {
            self.named_again && has_arguments
        } else if fragment.name != call.name {
            let is_rest_of_name =
                fragment.index.is_some() && fragment.id.is_empty() && call.arguments.is_empty();
            !is_rest_of_name
        } else if self.nesting.is_whole {
            has_arguments || has_new_id
        } else {
            has_new_id && fragment.index.is_none()
        }
    }
}

/// Tells when a JSON object has closed, looking at each byte once.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    is_whole: bool,
}

impl Nesting {
    fn follow(&mut self, json: &str) {
        for byte in json.bytes() {
            match byte {
                _ if self.after_backslash => self.after_backslash = false,
                b'\\' => self.after_backslash = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' => self.depth += 1,
                b'}' => {
                    self.depth = self.depth.saturating_sub(1);
                    self.is_whole = self.depth == 0;
                }
                _ => {}
            }
        }
    }
}
