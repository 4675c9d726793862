//! Cuts a text into names and signs, and those into statements.

use super::{Operator, Place};
use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'a> {
    /// Whatever stands between two signs, without the space around it.
    Bare(&'a str),
    Quoted(String),
    Plus,
    Star,
    Operator(Operator),
    Newline,
    /// A semicolon, or a comma in a list.
    Separator,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub place: Place<'a>,
    pub kind: Kind<'a>,
}

impl Token<'_> {
    /// Whether it joins its line to the one before or after.
    fn continues(&self) -> bool {
        matches!(self.kind, Kind::Plus | Kind::Star | Kind::Operator(_))
    }
}

/// The tokens of each statement, none of them empty.
pub fn statements(source: &str, commas_separate: bool) -> Result<Vec<Vec<Token<'_>>>> {
    let mut statements: Vec<Vec<Token>> = Vec::new();
    let (mut is_separated, mut is_new_line) = (true, false);
    let mut at = 0;
    while at < source.len() {
        let rest = source[at..].trim_start_matches(|c: char| c != '\n' && (c.is_whitespace() || c == '\u{feff}'));
        at = source.len() - rest.len();
        if rest.is_empty() || rest.starts_with('#') {
            at += rest.find('\n').unwrap_or(rest.len());
            continue;
        }
        let place = Place { source, at };
        let (kind, length) = next_token(place, commas_separate)?;
        at += length;
        match kind {
            Kind::Newline => is_new_line = true,
            Kind::Separator => is_separated = true,
            _ => {
                let token = Token { place, kind };
                let is_joined = |open: &[Token]| token.continues() || open.last().is_some_and(Token::continues);
                match statements.last_mut() {
                    Some(open) if !is_separated && (!is_new_line || is_joined(open)) => open.push(token),
                    _ => statements.push(vec![token]),
                }
                (is_separated, is_new_line) = (false, false);
            }
        }
    }
    Ok(statements)
}

/// Makes an operator of the last `|`, in a statement that has no other. Elsewhere a `|` is part of a name.
pub fn split_at_bar(tokens: &mut Vec<Token>) {
    if tokens.iter().any(|token| matches!(token.kind, Kind::Operator(_))) {
        return;
    }
    for index in (0..tokens.len()).rev() {
        let Token { place, kind: Kind::Bare(text) } = tokens[index] else { continue };
        let Some((before, after)) = text.rsplit_once('|') else { continue };
        let parts = [
            (0, Kind::Bare(before.trim_end())),
            (before.len(), Kind::Operator(Operator::HasThresholds)),
            (text.len() - after.trim_start().len(), Kind::Bare(after.trim_start())),
        ];
        let parts = parts.into_iter().filter(|(_, kind)| *kind != Kind::Bare(""));
        let token = |(offset, kind)| Token { place: Place { at: place.at + offset, ..place }, kind };
        tokens.splice(index..=index, parts.map(token));
        return;
    }
}

/// The token that begins at this place, and its length in bytes.
fn next_token(place: Place<'_>, commas_separate: bool) -> Result<(Kind<'_>, usize)> {
    let rest = &place.source[place.at..];
    Ok(match rest.as_bytes() {
        [b'\n', ..] => (Kind::Newline, 1),
        [b';', ..] => (Kind::Separator, 1),
        [b',', ..] if commas_separate => (Kind::Separator, 1),
        [b'+', ..] => (Kind::Plus, 1),
        [b'*', ..] => (Kind::Star, 1),
        [b'~', b'*', b'~', ..] => return Err(place.mistake("scaling factors (~*~) are not supported")),
        [b'<', b'~', ..] => return Err(place.mistake("formative factors (<~) are not supported")),
        [b'~', b'~', ..] => (Kind::Operator(Operator::CovariesWith), 2),
        [b'~', ..] => (Kind::Operator(Operator::RegressedOn), 1),
        [b'`', ..] => return quoted_name(place),
        _ => match measured_by_length(rest) {
            Some(length) => (Kind::Operator(Operator::MeasuredBy), length),
            None => {
                let length = bare_length(rest, commas_separate);
                (Kind::Bare(rest[..length].trim_end()), length)
            }
        },
    })
}

/// The length of the `=~` that the text begins with. It may have spaces inside.
fn measured_by_length(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('=')?.trim_start_matches(' ').strip_prefix('~')?;
    Some(text.len() - rest.len())
}

/// Reads a name in backticks, in which two backticks stand for one.
fn quoted_name(place: Place<'_>) -> Result<(Kind<'_>, usize)> {
    let mut name = String::new();
    let mut rest = &place.source[place.at + 1..];
    loop {
        let (part, after) = rest.split_once('`').ok_or_else(|| place.mistake("this backtick has no partner"))?;
        name.push_str(part);
        match after.strip_prefix('`') {
            Some(more) => rest = more,
            None => return Ok((Kind::Quoted(name), place.source.len() - after.len() - place.at)),
        }
        name.push('`');
    }
}

fn bare_length(text: &str, commas_separate: bool) -> usize {
    let is_sign = |&(at, character): &(usize, char)| match character {
        '\n' | ';' | '#' | '*' | '~' | '`' => true,
        ',' => commas_separate,
        '+' => !is_sign_of_exponent(&text[..at], &text[at + 1..]),
        '=' => measured_by_length(&text[at..]).is_some(),
        '<' => text[at..].starts_with("<~"),
        _ => false,
    };
    text.char_indices().find(is_sign).map_or(text.len(), |(at, _)| at)
}

/// Whether a plus between these texts belongs to a modifier such as `1e+3*`.
fn is_sign_of_exponent(before: &str, after: &str) -> bool {
    let Some(mantissa) = before.strip_suffix(['e', 'E']) else { return false };
    let lead = mantissa.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let tail = after.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_digits = lead.len() < mantissa.len() && tail.len() < after.len();
    let lead = lead.trim_end_matches(['-', ' ']);
    has_digits && (lead.is_empty() || lead.ends_with(['(', ',', '|'])) && tail.trim_start().starts_with(['*', ',', ')'])
}
