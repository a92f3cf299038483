//! A permission prompt. Its choices take an arrow key and Enter, so stray typing makes none.

use std::time::Duration;

use agent_client_protocol_schema::v1::*;
use crossterm::event::KeyCode;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Clear};
use tokio::time::Instant;

use super::rows::{self, Scroll};

/// How long the keyboard must rest before a key is taken to be meant for the prompt.
const REST: Duration = Duration::from_millis(500);

pub struct Modal {
    pub id: RequestId,
    pub request: RequestPermissionRequest,
    pub answer: Option<PermissionOptionId>,
    state: State,
    /// The body, and the width for which it was laid out.
    body: (Vec<Line<'static>>, u16),
    scroll: Scroll,
    has_shown_end: bool,
}

#[derive(Clone, Copy)]
enum State {
    Unseen,
    RestingUntil(Instant),
    Armed { choice: Option<usize> },
}

impl Modal {
    pub fn new(id: RequestId, request: RequestPermissionRequest) -> Self {
        Self {
            id,
            request,
            answer: None,
            state: State::Unseen,
            body: Default::default(),
            scroll: Scroll::from_start(),
            has_shown_end: false,
        }
    }

    pub fn arms_at(&self) -> Option<Instant> {
        if let State::RestingUntil(time) = self.state { Some(time) } else { None }
    }

    pub fn arm(&mut self) {
        self.state = State::Armed { choice: None };
    }

    pub fn disarm(&mut self) {
        self.state = State::RestingUntil(Instant::now() + REST);
    }

    /// False for a key that is not the prompt's.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let last = self.request.options.len().saturating_sub(1);
        match (key, &mut self.state) {
            (_, State::Unseen) => return false,
            (KeyCode::PageUp, _) => self.scroll.page_up(),
            (KeyCode::PageDown, _) => self.scroll.page_down(),
            (KeyCode::End, State::Armed { .. }) => self.scroll.top = None,
            (KeyCode::Down, State::Armed { choice }) => {
                *choice = Some(choice.filter(|&at| at < last).map_or(0, |at| at + 1));
            }
            // Up and Enter also send an earlier prompt again, so they can only reject.
            (KeyCode::Up, State::Armed { choice }) => {
                *choice =
                    Some(choice.filter(|&at| at < last).map_or(last, |at| at.saturating_sub(1)));
            }
            (KeyCode::Enter, &mut State::Armed { choice: Some(at) }) => self.choose(at),
            // Too early to choose, and recalling a prompt for Enter to send would be a surprise.
            (KeyCode::Up | KeyCode::Down, _) => self.disarm(),
            _ => {
                self.disarm();
                return false;
            }
        }
        true
    }

    /// Nothing is allowed before its end has been on the screen.
    fn choose(&mut self, at: usize) {
        match self.request.options.get(at) {
            Some(option)
                if self.has_shown_end || option.kind == PermissionOptionKind::RejectOnce =>
            {
                self.answer = Some(option.option_id.clone());
            }
            _ => self.scroll.page_down(),
        }
    }

    /// Covers as much of the foot of `space` as it needs.
    pub fn draw(&mut self, frame: &mut Frame, space: Rect, remark: &str) {
        if matches!(self.state, State::Unseen) {
            self.disarm();
        }
        let (call, width) = (&self.request.tool_call.fields, space.width.saturating_sub(2));
        if self.body.1 != width {
            let lines = rows::content(call.content.as_deref().unwrap_or_default());
            self.body = (rows::wrap(&lines, width), width);
        }
        let title = Span::raw(format!(" {} ", call.title.as_deref().unwrap_or_default())).bold();
        let block = Block::bordered()
            .border_style(Style::new().yellow())
            .title(rows::single(&title.into()))
            .title_bottom(Line::from(remark).right_aligned());
        let choices = self.choices(width);
        // Two borders, the hint and the gap above it.
        let wanted = self.body.0.len() + choices.len() + 4;
        let height = space.height.min(wanted.try_into().unwrap_or(u16::MAX));
        let area = Rect { y: space.bottom() - height, height, ..space };
        let foot = u16::try_from(choices.len()).unwrap_or(u16::MAX);
        let [body, hint, foot] =
            Layout::vertical([Fill(1), Length(1), Length(foot)]).areas(block.inner(area));
        let top = self.scroll.fit(self.body.0.len(), body.height);
        self.has_shown_end |= self.scroll.rows_below() == 0 && !body.is_empty();
        let in_sight = self.body.0.iter().skip(top).take(body.height.into()).cloned();
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);
        frame.render_widget(in_sight.collect::<Text>(), body);
        frame.render_widget(self.hint(), hint);
        frame.render_widget(Text::from(choices), foot);
    }

    fn hint(&self) -> Line<'static> {
        let below = self.scroll.rows_below();
        let more = (below > 0).then(|| format!("↓ {below} more rows: PgDn, End. ").yellow().bold());
        let keys = match self.state {
            State::Armed { .. } => "Choose with ↑ ↓, then Enter. Or type /deny REASON",
            _ => "Waiting for a pause in typing",
        };
        more.into_iter().chain([keys.dim()]).collect()
    }

    fn choices(&self, width: u16) -> Vec<Line<'static>> {
        let line = |(at, option): (usize, &PermissionOption)| match self.state {
            State::Armed { choice } if choice == Some(at) => {
                format!("❯ {}", option.name).reversed().into()
            }
            _ => Span::raw(format!("  {}", option.name)).into(),
        };
        rows::wrap(&self.request.options.iter().enumerate().map(line).collect::<Vec<_>>(), width)
    }
}
