//! Writing a prompt: the draft, and all that helps to fill it.

mod draft;
mod editor;
mod field;
mod history;
mod images;
mod menu;
mod picker;

pub use self::draft::{Draft, Prompt};
pub use self::editor::edit;
pub use self::field::Field;
pub use self::history::{History, search_history};
pub use self::images::{attach_dropped, attach_file, attach_from_clipboard};
pub use self::menu::{Menu, complete, press_in_menu};
pub use self::picker::{Choice, Picker};
