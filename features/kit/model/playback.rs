//! Writes one reply to its connection.

use std::io;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::tcp::WriteHalf;
use tokio::sync::watch;

use super::State;
use super::events::{Ending, Events};
use super::script::Beat;
use super::vendor::Vendor;

const KEEP_ALIVE_EVERY: Duration = Duration::from_millis(20);

pub async fn play(
    writer: &mut WriteHalf<'_>,
    reply: &[Beat],
    vendor: Vendor,
    mut events: Box<dyn Events>,
    state: &watch::Sender<State>,
) -> io::Result<()> {
    match reply {
        [Beat::Status { code, headers, message }] if message.starts_with(['{', '[']) => {
            return refuse(writer, *code, headers, message).await;
        }
        [Beat::Status { code, headers, message }] => {
            return refuse(writer, *code, headers, &vendor.error(*code, message).to_string()).await;
        }
        [Beat::Trouble(trouble)] => {
            let (code, body) = vendor.trouble(*trouble);
            return refuse(writer, code, &[], &body.to_string()).await;
        }
        _ => {}
    }
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: \
                chunked\r\nConnection: close\r\n\r\n";
    writer.write_all(head.as_bytes()).await?;
    send(writer, events.start()).await?;
    let mut ending = Ending::Whole;
    for beat in reply {
        match beat {
            Beat::Say(text) => send(writer, events.text(text)).await?,
            Beat::Think(text) => send(writer, events.thought(text)).await?,
            Beat::Call { id, tool, arguments } => {
                send(writer, events.call(id.as_ref().unwrap(), tool, arguments)).await?;
            }
            Beat::HangUp => return send(writer, String::new()).await,
            Beat::Reset => return writer.as_ref().set_zero_linger(),
            Beat::Stall => {
                state.send_modify(|state| state.stalls += 1);
                std::future::pending().await
            }
            Beat::KeepAlive => {
                let mut ticks = tokio::time::interval(KEEP_ALIVE_EVERY);
                loop {
                    ticks.tick().await;
                    send(writer, events.keep_alive()).await?;
                }
            }
            Beat::WaitFor(name) => hold(state, |state| state.released.contains(name)).await,
            Beat::Gather(count) => {
                state.send_modify(|state| state.gathered += 1);
                hold(state, |state| state.gathered >= *count).await;
            }
            Beat::Finish(reason) => ending = Ending::Because(reason),
            Beat::RunOutOfTokens => ending = Ending::OutOfTokens,
            Beat::Usage(_) | Beat::Nothing | Beat::Status { .. } | Beat::Trouble(_) => {}
        }
    }
    send(writer, events.end(ending)).await?;
    send(writer, String::new()).await
}

async fn hold(state: &watch::Sender<State>, until: impl FnMut(&State) -> bool) {
    state.subscribe().wait_for(until).await.ok();
}

/// One chunk of the body. The empty one ends it.
async fn send(writer: &mut WriteHalf<'_>, chunk: String) -> io::Result<()> {
    writer.write_all(format!("{:x}\r\n{chunk}\r\n", chunk.len()).as_bytes()).await
}

pub async fn refuse(
    writer: &mut WriteHalf<'_>,
    code: u16,
    headers: &[String],
    body: &str,
) -> io::Result<()> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let response = format!(
        "HTTP/1.1 {code} Scripted\r\nContent-Type: application/json\r\nContent-Length: \
         {}\r\nConnection: close\r\n{headers}\r\n{body}",
        body.len()
    );
    writer.write_all(response.as_bytes()).await
}
