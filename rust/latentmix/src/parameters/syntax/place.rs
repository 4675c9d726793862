//! Shows a mistake at its place in the text.

use std::fmt::Display;

use crate::Error;

/// How many characters of a line are shown on each side of a mistake.
const WINDOW: usize = 40;

/// A byte of a text.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub source: &'a str,
    pub at: usize,
}

impl Place<'_> {
    /// An error of three lines: the cause, the line of the text, and a caret beneath this place.
    pub fn mistake(self, cause: impl Display) -> Error {
        let (before, after) = self.source.split_at_checked(self.at).unwrap_or((self.source, ""));
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let offset = before.chars().count();

        let mut lead = if offset > WINDOW { "...".to_owned() } else { String::new() };
        lead.extend(before.chars().skip(offset.saturating_sub(WINDOW)).map(harmless));
        let indent = " ".repeat(lead.chars().count());
        Error::Model(format!("{cause} (line {line}, column {})\n  {lead}{}\n  {indent}^", offset + 1, cut(after)))
    }
}

/// A name in quotation marks, fit to stand in one line of a message.
pub fn shown(name: &str) -> String {
    format!("'{}'", cut(name))
}

fn cut(text: &str) -> String {
    let mut characters = text.chars();
    let mut kept: String = characters.by_ref().take(WINDOW).map(harmless).collect();
    if characters.next().is_some() {
        kept.push_str("...");
    }
    kept
}

/// A space for any character that would break the line, steer a terminal or turn the direction of writing.
fn harmless(character: char) -> char {
    let is_layout = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    if character.is_control() || is_layout { ' ' } else { character }
}
