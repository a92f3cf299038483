//! Any transcript is refused or read. One that is read gives a model one result for each call.

#![no_main]

use coddy_store::{Event, History, Message, SessionId, Sessions, Stop, Trace};

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let bundle = Sessions::at(folder.path().to_owned()).chat(SessionId::mint());
    std::fs::create_dir(bundle.dir()).unwrap();
    std::fs::write(bundle.transcript_path(), content).unwrap();

    let (mut history, mut messages) = (History::default(), Vec::new());
    let read = bundle.for_each_event(|event| history.apply(&event, |it| messages.push(it)));
    assert_eq!(read.is_ok(), Trace::of(&bundle).is_ok());
    let end = Event::TurnEnded { at: coddy_store::now(), stop: Stop::Interrupted };
    for event in history.close_turn().iter().chain([&end]) {
        history.apply(event, |message| messages.push(message));
    }

    let mut open = Vec::new();
    for message in messages {
        let mut answered = Vec::new();
        if let Message::Results(results) = &message {
            answered.extend(results.iter().map(|result| result.id.clone()));
        }
        assert_eq!(answered, std::mem::take(&mut open));
        if let Message::Assistant(reply) = message {
            open.extend(reply.calls.into_iter().map(|call| call.id));
        }
    }
    assert_eq!(open, Vec::<String>::new());
});
