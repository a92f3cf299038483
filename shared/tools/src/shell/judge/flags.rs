//! Arguments that make an allowed program write, force, delete, run something else, or read what no word names.

use super::word::Word;
use super::{is_listed, scripts};

/// Stands for a subcommand where the flags are risky only before one, as in `git -c`.
const LEADING: &str = "-";

/// To these programs `-count` is one flag, which has nothing to do with `-o`.
const NEVER_BUNDLING: &str = "go gofmt";

/// Programs, the subcommands that the row is limited to, and flags.
///
/// `-x` is also found in a bundle, `--long` also abbreviated, and `-word` also with two dashes.
#[rustfmt::skip]
const RISKY_FLAGS: &[(&str, &str, &str)] = &[
    ("git", LEADING, "-c -C --config-env --exec-path --git-dir --work-tree --bare"),
    ("git", "", "--output --output-directory --ext-diff --upload-pack --receive-pack --exec"),
    ("git", "", "--pathspec-from-file --unsafe-paths"),
    ("git", "", "--force --delete"),
    ("git", "add checkout-index clean gc mv notes replace rm submodule worktree", "-f"),
    ("git", "archive bugreport diagnose format-patch", "-o"),
    ("git", "branch", "-c -C -d -D -f -m -M -u --copy --delete --force --move --set-upstream-to"),
    ("git", "checkout switch", "-f -B -C --force --discard-changes"),
    ("git", "clone init", "-c -u --config --template --separate-git-dir"),
    ("git", "difftool mergetool rebase", "-t -x --extcmd --tool"),
    ("git", "fetch pull", "-f -p -P --prune --prune-tags --refmap --update-head-ok"),
    ("git", "gc remote", "--prune"),
    ("git", "grep", "-O --open-files-in-pager"),
    ("git", "ls-remote", "-u"),
    ("git", "push send-pack", "-d -f --delete --force --force-with-lease --mirror --prune"),
    ("git", "replace symbolic-ref update-ref", "-d --stdin"),
    ("git", "reset", "--hard"),
    ("git", "worktree", "-B"),
    ("git", "tag", "-d -f --delete --force"),
    ("hg", "", "-f -C --force --clean"),
    ("gh glab", "merge close", "-d --admin --delete-branch --remove-source-branch"),
    ("gh glab svn npm pnpm yarn cargo docker podman kubectl helm", "", "--force"),
    ("docker podman", "down", "-v --volumes --rmi"),
    ("kubectl", "", "--prune --force-conflicts"),
    ("terraform", "", "-destroy -replace"),
    ("aws rsync", "", "--delete"),

    ("cargo", "", "-Z --config --artifact-dir --out-dir --logfile --fix"),
    ("rustc", "", "-o -C -Z --codegen --emit --out-dir"),
    ("go", "", "-exec -toolexec -vettool -ldflags -gcflags -asmflags -gccgoflags -compiler"),
    ("go", "", "-overlay -outputdir -trace -coverprofile -cpuprofile -memprofile"),
    ("go", "", "-o -w -blockprofile -mutexprofile"),
    ("gofmt", "", "-w -cpuprofile"),
    ("make gmake", "", "-f -t -C -E --directory --eval --file --makefile --touch"),
    ("npm pnpm yarn bun", "", "--script-shell --node-options --userconfig --globalconfig --git"),
    ("pytest", "", "-c -o -p --basetemp --junitxml --junit-xml --log-file --override-ini"),
    ("kubectl helm", "", "--kubeconfig --server --post-renderer"),

    ("find gfind", "", "-exec -execdir -ok -okdir -delete -fls -fprint -fprint0 -fprintf"),
    ("find gfind", "", "-L -follow -files0-from"),
    ("fd fdfind", "", "-x -X -L --exec --exec-batch --follow"),
    ("grep egrep fgrep ggrep", "", "-R --dereference-recursive"),
    ("rg", "", "-L -z --follow --hostname-bin --pre --search-zip"),
    ("ag ack bat", "", "--pager"),
    ("tree", "", "-l -o -R"),
    ("ls du", "", "-L --dereference"),
    ("du sort wc", "", "--files0-from"),

    ("sed gsed", "", "-i --in-place"),
    ("awk gawk mawk nawk", "", "-d -D -E -f -i -l -o -p -W"),
    ("sort gsort", "", "-o -T --compress-program --output --temporary-directory"),
    ("iconv shuf", "", "-o --output"),
    ("yq", "", "-i -s --in-place --inplace --split-exp"),
    ("split", "", "--filter"),
    ("file", "", "-C -f --compile --files-from"),
    ("less", "", "-o -O --log-file --LOG-FILE"),
    ("man", "", "-C -H -P --config-file --html --pager"),
    ("date", "", "-s --set"),

    ("tar gtar bsdtar", "", "-F -I --to-command --use-compress-program --checkpoint-action"),
    ("tar gtar bsdtar", "", "--info-script --new-volume-script --rmt-command --rsh-command"),
    ("tar gtar bsdtar", "", "-h -P -T --absolute-names --dereference --files-from --remove-files"),
    ("zip", "", "-m -T --move --unzip-command"),
    ("rsync", "", "-e --rsh --rsync-path"),
    ("curl", "", "-c -D -K -o -O -T --config --output --remote-name --upload-file"),

    // These name a variable, and the subscript in a name such as `a[$(id)]` is run.
    ("printf test [", "", "-v"),
    ("wait", "", "-p"),
];

/// Programs, the subcommands that the row is limited to, and words that force or delete.
/// A `*` at the end stands for the rest of a word.
#[rustfmt::skip]
const RISKY_WORDS: &[(&str, &str, &str)] = &[
    ("git", "push send-pack", "+* :*"),
    ("git", "fetch pull", "+*"),
    ("git", "notes reflog remote stash worktree", "clear delete drop expire prune remove rm"),
    ("aws az gcloud gh glab docker podman kubectl helm terraform", "", "delete* destroy prune rm rmi uninstall"),
];

/// Judges the arguments of the program `name`, but for the first `spelled`, which an entry allows.
pub(super) fn are_risky(name: &str, arguments: &[Word], spelled: usize) -> bool {
    let further = || arguments.iter().skip(spelled).map(|word| word.text.as_str());
    let listed_in = |table: &'static [(&str, &str, &str)]| {
        let rows = table.iter().filter(move |(programs, scope, _)| {
            is_listed(programs, name) && is_in_scope(scope, arguments)
        });
        rows.flat_map(|(_, _, words)| words.split_whitespace())
    };
    let (mut flags, mut risky_words) = (listed_in(RISKY_FLAGS), listed_in(RISKY_WORDS));
    // The first argument of `tar` is a bundle even without a dash.
    let is_tar = is_listed("tar gtar bsdtar", name) && spelled == 0;
    let bundle = further().next().filter(|first| is_tar && !first.starts_with('-'));
    let bundle = bundle.map(|letters| format!("-{letters}"));
    let bundles = !is_listed(NEVER_BUNDLING, name);
    if flags.any(|flag| further().chain(bundle.as_deref()).any(|word| spells(word, flag, bundles)))
    {
        return true;
    }
    let matches = |word: &str, risky: &str| {
        risky.strip_suffix('*').map_or(word == risky, |start| word.starts_with(start))
    };
    if risky_words.any(|risky| further().any(|word| matches(word, risky))) {
        return true;
    }
    match name {
        "sed" | "gsed" => !scripts::sed_only_filters(arguments, spelled),
        "awk" | "gawk" | "mawk" | "nawk" => !further().all(scripts::awk_only_filters),
        // A variable can replace any program in a recipe.
        "make" | "gmake" => further().any(|word| word.contains('=') && !word.starts_with('-')),
        // A second operand is the file to write.
        "uniq" | "xxd" => arguments.iter().skip_while(|word| is_flag(&word.text)).count() > 1,
        _ => false,
    }
}

/// A subcommand counts wherever it stands, since flags and their values may come before it.
fn is_in_scope(scope: &str, arguments: &[Word]) -> bool {
    match scope {
        "" => true,
        LEADING => arguments.first().is_some_and(|word| is_flag(&word.text)),
        subcommands => arguments.iter().any(|word| is_listed(subcommands, &word.text)),
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !matches!(word, "-" | "--")
}

/// Words after `--` count too, because `--` may itself be the value of a flag.
fn spells(word: &str, flag: &str, bundles: bool) -> bool {
    if !is_flag(word) {
        return false;
    }
    let name = word.split('=').next().unwrap_or(word);
    let bare = &flag[1..];
    if flag.starts_with("--") {
        name.len() > "--".len() && flag.starts_with(name)
    } else {
        let is_in_bundle =
            bundles && bare.len() == 1 && !word.starts_with("--") && word.contains(bare);
        is_in_bundle || name.trim_start_matches('-') == bare
    }
}
