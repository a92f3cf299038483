//! Any response body ends in a reply or an error, and in the same one however it is split.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for provider_type in ["openai", "openai_responses", "anthropic"] {
        runtime.block_on(coddy_model::decoded::check_splitting(provider_type, body));
    }
});
