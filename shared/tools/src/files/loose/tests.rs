use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Found, find};

fn edited(text: &str, old: &str, new: &str) -> Option<String> {
    let Found::Once(place, new) = find(text, old, new) else { return None };
    Some([&text[..place.start], &new, &text[place.end..]].concat())
}

#[test]
fn the_file_keeps_its_own_spacing_and_quotes() {
    for (text, old, new, expected) in [
        (
            "\tif a {\n\t\tb()\n",
            "    if a {\n        b()",
            "    if a {\n        c()",
            "\tif a {\n\t\tc()\n",
        ),
        ("\ta()\n", "    a()", "    if x {\n        a()\n    }", "\tif x {\n\t\ta()\n\t}\n"),
        ("f:\n    a\n    b\n", "\ta\n\tb", "\tif a:\n\t\tb", "f:\n    if a:\n        b\n"),
        (
            "f:\n    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    b\nc",
            "f:\n    if a:\n        b\n    c\n",
        ),
        (
            "f:\n    if a:\n        b\n",
            "  if a:\n    b",
            "  if a:\n    if c:\n      b",
            "f:\n    if a:\n        if c:\n            b\n",
        ),
        (
            "\tif a {\n\t\tb()\n\t}\n",
            "if a {\n        b()\n    }",
            "if a {\n        c()\n    }",
            "\tif a {\n\t\tc()\n\t}\n",
        ),
        (
            "\t/*\n\t * a\n\t */\n",
            "    /*\n     * a",
            "    /*\n     * a\n     * b",
            "\t/*\n\t * a\n\t * b\n\t */\n",
        ),
        ("a  \n\n\nb\n", "a\nb", "a\nc", "a  \n\n\nc\n"),
        ("x  = 1   # c\n", "x = 1 # c", "x = 2 # c", "x  = 2   # c\n"),
        ("f(x)\n", "f( x)", "not x)", "not x)\n"),
        ("a\n\tb\nc\n", "    b\n", "", "a\nc\n"),
        ("a\n\tb\nc\n", "\n    b", "", "a\nc\n"),
        ("a\n\tb\nc\n", "\n    b\n", "\n    d\n\n", "a\n\td\n\nc\n"),
        ("y = f(a,b) + 1\n", "f(a, b)", "g(a, b)", "y = g(a,b) + 1\n"),
        ("say('hi')\n", "say(\"hi\")", "say(\"bye\")", "say('bye')\n"),
        ("a = 'x'\n", "a = \"x\"", "a = \"y\"\nb = \"it's\"", "a = 'y'\nb = \"it's\"\n"),
        ("It’s “so”.\n", "It's \"so\".", "It's not \"so\".", "It’s not “so”.\n"),
        ("a\u{a0}b c\n", "a b c", "a b d", "a\u{a0}b d\n"),
    ] {
        assert_eq!(edited(text, old, new).as_deref(), Some(expected), "{old:?} in {text:?}");
    }
}

#[test]
fn what_is_in_doubt_is_refused() {
    for (text, old, new) in [
        ("\ta\n\t\ta\n", "  a", "  b"),
        ("if a:\n    b\nc\n", "if a:\n    b\n    c", "if a:\n    b\n    d"),
        ("    if a:\n        b\n", "if a:\nb", "if a:\nb\nc"),
        ("f:\n    x = 1\n", "x=1", "x=1\ny=2"),
        ("f:\n  g:\n    a\n    b\n", "  a\n  b", "  a\nb = 1"),
        ("\t\tx\n", "    x", "        x"),
        ("say('a')\n", "say(\"a\")", "say(\"it's\")"),
        ("say('a')\n", "say(\"a\")", "say(\"a\", \"b\")"),
        ("echo 'a'\n", "echo \"a\"", "echo \"$a\""),
        ("'''a\nb'''\n", "\"\"\"a\nb\"\"\"", "\"c\"\nb\"\"\""),
        ("a = s.split(\", \")\n", "a = s.split(\",\")", "b = s.split(\",\")"),
        ("join(' ', a)\n", "join('', a)", "join('', b)"),
        ("tab = \"    \"\n", "tab = \"  \"", "step = \"  \""),
        ("case '\"': a\n", "case \"'\": a", "case \"'\": b"),
        ("x=1.5\n", "x = 1", "x = 2"),
        ("ab\n", "a b", "c"),
        ("f(a,\n  b)\n", "f(a, b)", "g()"),
    ] {
        assert_eq!(edited(text, old, new), None, "{old:?} in {text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_block_in_other_units_lands_at_the_depths_that_were_meant(
        steps in prop::collection::vec(0..3_usize, 3..9),
        units in prop::sample::select(vec![("\t", "    "), ("    ", "\t"), ("    ", "  ")]),
    ) {
        let mut depth = 0_usize;
        let depths = Vec::from_iter(steps.iter().map(|step| {
            depth = (depth + step).saturating_sub(1).max(1);
            depth
        }));
        let block = |unit: &str, word: &str| {
            let line = |(n, depth): (usize, &usize)| format!("{}{word}{n}\n", unit.repeat(*depth));
            String::from_iter(depths.iter().enumerate().map(line))
        };
        let text = format!("top\n{}", block(units.0, "a"));
        let result = edited(&text, &block(units.1, "a"), &block(units.1, "b"));
        prop_assert_eq!(result, Some(format!("top\n{}", block(units.0, "b"))));
    }

    #[test]
    fn only_the_words_that_the_edit_names_change(
        text in "[ab'\"é \t\n(]{0,14}",
        old in "[ab'\" \t\n]{1,5}",
        new in "[ac'\" \t\n]{0,6}",
    ) {
        let count = |text: &str, letter| text.matches(letter).count();
        if let Some(result) = edited(&text, &old, &new) {
            for letter in ['a', 'b', 'c', 'é', '('] {
                let expected = count(&text, letter) + count(&new, letter) - count(&old, letter);
                prop_assert_eq!(count(&result, letter), expected);
            }
        }
    }
}
