//! What children share with their parent and with each other.

use std::collections::HashSet;

use cucumber::then;

use crate::kit::model::State;
use crate::kit::model::prefix::pieces;
use crate::kit::model::request::Request;
use crate::kit::world::World;

/// The first request of each child. Its prompt is the last thing in it.
fn first_requests(state: &State) -> Vec<&Request> {
    let mut prompts = HashSet::new();
    state.of_children().filter(|it| prompts.insert(it.user_texts().pop())).collect()
}

#[then(regex = r"^(\d+) forks? repeats? the parent's request, and reads? it from the cache$")]
async fn forks_repeat(world: &mut World, count: usize) {
    let state = world.model_after_turn().await;
    let before_forks = state.requests.iter().take_while(|it| !it.is_from_a_fork());
    let (parents, forks) = (before_forks.last().expect("a request"), first_requests(&state));
    assert_eq!(forks.len(), count);
    let content = |it: &Request| Vec::from_iter(pieces(it).into_iter().map(|piece| piece.value));
    for fork in forks {
        let repeats = content(fork).starts_with(&content(parents));
        assert!(repeats, "{}\ndoes not start with\n{}", fork.body, parents.body);
        assert_eq!(fork.body["prompt_cache_key"], parents.body["prompt_cache_key"]);
        assert!(fork.usage.cached >= parents.usage.input, "{}", fork.raw);
    }
}

#[then(regex = r"^(\d+) of (\d+) children began with under (\d+) tokens that were not cached$")]
async fn began_warm(world: &mut World, warm: usize, count: usize, tokens: u64) {
    let state = world.model_after_turn().await;
    let cold =
        Vec::from_iter(first_requests(&state).iter().map(|it| it.usage.input - it.usage.cached));
    let under = cold.iter().filter(|&&cold| cold < tokens).count();
    assert_eq!((under, cold.len()), (warm, count), "{cold:?}");
}
