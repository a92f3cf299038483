//! From the indentation that a model wrote to the file's own.

/// The widths that a level may have, the likeliest first.
const UNITS: [usize; 4] = [4, 2, 8, 3];

/// An indentation of the old text, and what the file has in its place.
pub type Pair<'a> = (&'a str, &'a str);

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Tab,
    Spaces(usize),
}

/// One account of how the model's indentation differs from the file's.
#[derive(Clone, Copy)]
struct Scale {
    from: Unit,
    to: Unit,
    /// In the file's tabs or columns.
    shift: isize,
}

/// The file's indentation for each of `wanted`, if one scale explains all that is `known`.
pub fn translate(
    known: &[Pair<'_>],
    wanted: &[&str],
    file: &str,
    may_shift: bool,
) -> Option<Vec<String>> {
    let written = || known.iter().map(|pair| pair.0).chain(wanted.iter().copied());
    let writes_tabs = written().any(|indent| indent.contains('\t'));
    let own = match known.iter().map(|pair| pair.1).max_by_key(|it| it.contains('\t')) {
        Some(indent) if indent.contains('\t') => Unit::Tab,
        _ if known.iter().any(|pair| !pair.1.is_empty()) => Unit::Spaces(usual_step(file)),
        _ if file.matches("\n\t").count() > file.matches("\n  ").count() => Unit::Tab,
        _ if writes_tabs && !file.contains("\n  ") => Unit::Tab,
        _ => Unit::Spaces(usual_step(file)),
    };
    let is_same_kind = writes_tabs == (own == Unit::Tab);
    if is_same_kind && known.iter().all(|(old, real)| old == real) {
        return Some(wanted.iter().map(|&indent| indent.to_owned()).collect());
    }
    let froms = if writes_tabs { vec![Unit::Tab] } else { UNITS.map(Unit::Spaces).into() };
    let mut units = Vec::from_iter(froms.into_iter().map(|from| (from, own)));
    if is_same_kind && !writes_tabs {
        units.push((Unit::Spaces(1), Unit::Spaces(1)));
    }
    let scales = units.into_iter().filter_map(|(from, to)| Scale::fitted(from, to, known));
    let best = scales.filter(|scale| may_shift || scale.shift == 0).min_by_key(|scale| {
        let is_plain_shift = scale.from == Unit::Spaces(1);
        let leftovers = written().filter(|indent| scale.levels(indent).1 > 0).count();
        let leaps = if is_plain_shift { 0 } else { scale.leaps(written()) };
        (leftovers, leaps, scale.shift != 0, !is_plain_shift)
    })?;
    let is_rescaled = best.from != best.to;
    if !may_shift && is_same_kind && is_rescaled && best.leaps(written()) > 0 {
        return None;
    }
    // One depth says nothing of how wide a level is, and so of where a line to its left belongs.
    let is_one_depth = known.windows(2).all(|two| two[0].0 == two[1].0);
    let goes_left = known.first().is_some_and(|it| wanted.iter().any(|new| new.len() < it.0.len()));
    let is_usual = best.shift == 0 && matches!(best.from, Unit::Tab | Unit::Spaces(4));
    if is_one_depth && goes_left && (is_same_kind || !is_usual) {
        return None;
    }
    wanted.iter().map(|indent| best.apply(indent)).collect()
}

impl Scale {
    fn fitted(from: Unit, to: Unit, known: &[Pair<'_>]) -> Option<Self> {
        let mut scale = Self { from, to, shift: 0 };
        if let Some((old, real)) = known.first() {
            scale.shift = real.len().cast_signed() - scale.apply(old)?.len().cast_signed();
        }
        known.iter().all(|(old, real)| scale.apply(old).as_deref() == Some(*real)).then_some(scale)
    }

    /// Whole levels, and the spaces that are left over.
    fn levels(self, indent: &str) -> (usize, usize) {
        let spaces = indent.trim_start_matches('\t').len();
        match self.from {
            Unit::Tab => (indent.len() - spaces, spaces),
            Unit::Spaces(width) => (spaces / width, spaces % width),
        }
    }

    /// How often a depth is more than one level from the next. Code seldom does that.
    fn leaps<'a>(self, indents: impl Iterator<Item = &'a str>) -> usize {
        let mut depths = Vec::from_iter(indents.map(|indent| self.levels(indent).0));
        depths.sort_unstable();
        depths.windows(2).filter(|two| two[1] - two[0] > 1).count()
    }

    fn apply(self, indent: &str) -> Option<String> {
        if indent.trim_start_matches('\t').contains(|letter| letter != ' ') {
            return None;
        }
        let (levels, rest) = self.levels(indent);
        Some(match self.to {
            Unit::Tab => "\t".repeat(levels.checked_add_signed(self.shift)?) + &" ".repeat(rest),
            Unit::Spaces(width) => {
                " ".repeat((levels * width + rest).checked_add_signed(self.shift)?)
            }
        })
    }
}

/// By how many spaces a line most often stands right of the one before.
fn usual_step(file: &str) -> usize {
    let lines = file.lines().filter(|line| !line.trim().is_empty());
    let depths = Vec::from_iter(lines.map(|line| line.len() - line.trim_start_matches(' ').len()));
    let uses = |step: &usize| depths.windows(2).filter(|two| two[1] == two[0] + step).count();
    UNITS.into_iter().rev().max_by_key(uses).unwrap_or(UNITS[0])
}
