//! Finding the children that break a check, in far fewer runs than there are children.

use std::sync::Arc;

use coddy_store::ReviewError;

use super::CheckRun;
use super::check::Checker;
use super::children::Child;
use super::unsaved::Unsaved;

/// Up to this many are tried singly, which also finds a culprit among those that need each other.
const MAX_TRIED_SINGLY: usize = 8;

type Result<T> = std::result::Result<T, ReviewError>;

/// Whom to leave out so that the check passes. Children are given by their place in the merge.
#[derive(Default)]
pub struct Blame {
    /// Each with a run that failed with it.
    pub culprits: Vec<(usize, CheckRun)>,
    /// The search ran out of runs before it came to these.
    pub untried: Vec<usize>,
    /// Set if the culprits are everyone, and the check fails all the same.
    pub without_any: Option<CheckRun>,
}

/// Runs the check with some of the children. `None` is that no run is left.
trait Trial {
    fn with(&mut self, some: &[usize]) -> impl Future<Output = Result<Option<CheckRun>>> + Send;
}

struct InCopies<'a, 'c> {
    checker: &'a mut Checker<'c>,
    children: &'a [Arc<Child>],
    unsaved: &'a Unsaved,
}

impl Trial for InCopies<'_, '_> {
    async fn with(&mut self, some: &[usize]) -> Result<Option<CheckRun>> {
        let children = Vec::from_iter(some.iter().map(|&at| self.children[at].clone()));
        self.checker.try_with(&children, self.unsaved).await
    }
}

/// `failed` is the run with all of `children`.
pub async fn blame(
    checker: &mut Checker<'_>,
    children: &[Arc<Child>],
    failed: CheckRun,
    unsaved: &Unsaved,
) -> Result<Blame> {
    let is_mentioned = |child: &Arc<Child>| {
        let names = child.work.changes.iter().filter_map(|it| it.path.file_name()?.to_str());
        Vec::from_iter(names).iter().any(|name| failed.output.contains(name))
    };
    let mentioned = Vec::from_iter(children.iter().map(is_mentioned));
    search(&mut InCopies { checker, children, unsaved }, &mentioned, failed).await
}

/// `mentioned` tells for each child whether the failed run names one of its files.
async fn search(trial: &mut impl Trial, mentioned: &[bool], failed: CheckRun) -> Result<Blame> {
    let all = Vec::from_iter(0..mentioned.len());
    let (suspects, others): (Vec<usize>, Vec<usize>) = all.iter().partition(|&&at| mentioned[at]);
    let is_few = all.len() <= MAX_TRIED_SINGLY;
    // Mostly one child is at fault. Of two that only fail together, the later one gives way.
    let singly = if is_few { &all } else { &suspects };
    if all.len() > 1 && singly.len() <= MAX_TRIED_SINGLY {
        for at in (0..singly.len()).rev() {
            let mut rest = all.clone();
            let suspect = rest.remove(singly[at]);
            if trial.with(&rest).await?.is_some_and(|run| run.passed) {
                return Ok(Blame { culprits: vec![(suspect, failed)], ..Blame::default() });
            }
        }
    }
    let mut kept = Vec::new();
    let groups = if is_few {
        Vec::from_iter(all.iter().map(|&at| vec![at]))
    } else if !others.is_empty() && trial.with(&others).await?.is_some_and(|run| run.passed) {
        kept = others;
        vec![suspects]
    } else if let Some(run) = trial.with(&[]).await?.filter(|run| !run.passed) {
        let culprits = Vec::from_iter(all.iter().map(|&at| (at, failed.clone())));
        return Ok(Blame { culprits, untried: Vec::new(), without_any: Some(run) });
    } else {
        vec![all]
    };
    let mut blame = add_in_halves(trial, &mut kept, groups).await?;
    if kept.is_empty() {
        blame.without_any = trial.with(&[]).await?.filter(|run| !run.passed);
    }
    Ok(blame)
}

/// Adds each group to those that pass together, or else its halves.
async fn add_in_halves(
    trial: &mut impl Trial,
    kept: &mut Vec<usize>,
    mut groups: Vec<Vec<usize>>,
) -> Result<Blame> {
    let mut blame = Blame::default();
    groups.reverse();
    while let Some(mut group) = groups.pop() {
        let mut together = [&kept[..], &group[..]].concat();
        together.sort_unstable();
        match trial.with(&together).await? {
            None => blame.untried.extend(group),
            Some(run) if run.passed => *kept = together,
            Some(run) if group.len() == 1 => blame.culprits.push((group[0], run)),
            Some(_) => {
                let later = group.split_off(group.len() / 2);
                groups.extend([later, group]);
            }
        }
    }
    Ok(blame)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::check::MAX_SEARCH_RUNS;
    use super::*;

    struct Scripted<F> {
        passes: F,
        runs: BTreeSet<Vec<usize>>,
    }

    fn run(passed: bool) -> CheckRun {
        CheckRun { command: String::new(), passed, ending: String::new(), output: String::new() }
    }

    impl<F: Fn(&[usize]) -> bool + Send> Trial for Scripted<F> {
        async fn with(&mut self, some: &[usize]) -> Result<Option<CheckRun>> {
            if self.runs.len() >= MAX_SEARCH_RUNS && !self.runs.contains(some) {
                return Ok(None);
            }
            self.runs.insert(some.to_vec());
            Ok(Some(run((self.passes)(some))))
        }
    }

    /// Among 500: the culprits, and the runs that it took with the first.
    async fn found(
        mentioned: &[usize],
        passes: impl Fn(&[usize]) -> bool + Send,
    ) -> (Vec<usize>, usize) {
        let mut trial = Scripted { passes, runs: [Vec::from_iter(0..500)].into() };
        let mentioned = Vec::from_iter((0..500).map(|at| mentioned.contains(&at)));
        let blame = search(&mut trial, &mentioned, run(false)).await.unwrap();
        assert!(blame.untried.is_empty());
        (blame.culprits.iter().map(|(at, _)| *at).collect(), trial.runs.len())
    }

    #[tokio::test]
    async fn any_one_culprit_among_500_takes_at_most_20_runs() {
        for bad in 0..500 {
            let (culprits, runs) = found(&[], |some| !some.contains(&bad)).await;
            assert!(culprits == [bad] && runs <= 20, "{bad}: {culprits:?} in {runs} runs");
        }
    }

    #[tokio::test]
    async fn a_culprit_that_the_output_names_is_found_even_if_the_others_need_each_other() {
        let passes = |some: &[usize]| some.len() == 499 && !some.contains(&7);
        assert_eq!(found(&[7], passes).await, (vec![7], 2));
    }

    #[tokio::test]
    async fn a_check_that_fails_without_anyone_ends_the_search() {
        assert_eq!(found(&[], |_| false).await, (Vec::from_iter(0..500), 2));
    }
}
