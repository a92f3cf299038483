//! Wraps the long lines of saved output, since `read` pages by lines and `grep` shows a part of one.

/// From this column on a line breaks after a separator, so that few words are split.
const SOFT_BYTES: usize = 1_500;
const HARD_BYTES: usize = 2_000;

/// The breaks are the same wherever the chunks of a stream end.
#[derive(Default)]
pub(super) struct Wrapper {
    column: usize,
    is_after_separator: bool,
    pub has_wrapped: bool,
}

impl Wrapper {
    pub fn wrap(&mut self, mut text: &str) -> String {
        let mut wrapped = String::with_capacity(text.len());
        while let Some(next) = text.chars().next() {
            let is_due =
                self.column >= HARD_BYTES || (self.column >= SOFT_BYTES && self.is_after_separator);
            if is_due && !matches!(next, '\n' | '\r') {
                wrapped.push('\n');
                (self.column, self.has_wrapped) = (0, true);
            }
            let unbroken = text.floor_char_boundary(SOFT_BYTES.saturating_sub(self.column));
            let (piece, rest) = text.split_at(unbroken.max(next.len_utf8()));
            self.column = match piece.rfind('\n') {
                Some(end) => piece.len() - end - 1,
                None => self.column + piece.len(),
            };
            self.is_after_separator = piece.ends_with([' ', ',', ';']);
            wrapped.push_str(piece);
            text = rest;
        }
        wrapped
    }
}

/// How many lines of the saved file end within `text`, which starts a line.
pub(super) fn saved_lines(text: &str) -> usize {
    let count = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    if text.len() <= SOFT_BYTES { count(text) } else { count(&Wrapper::default().wrap(text)) }
}
