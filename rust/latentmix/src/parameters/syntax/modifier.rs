//! Reads what stands before a `*`: a value, a label, `NA`, or one of those for each group.

use super::{Modifier, Place, shown};
use crate::Result;

/// One modifier, or those of `c(…)`.
pub fn modifiers(text: &str, place: Place) -> Result<Vec<Modifier>> {
    let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
    match call.map(|(function, arguments)| (function.trim(), arguments)) {
        Some(("c", arguments)) => arguments.split(',').map(|argument| modifier(argument, place)).collect(),
        Some(("start", _)) => Err(place.mistake("starting values, as in start(), are not supported")),
        Some(("equal", _)) => Err(place.mistake("the modifier equal() is not supported: give both the same label")),
        Some((function, _)) if is_label(function) => {
            Err(place.mistake(format!("the modifier {} is not supported", shown(&format!("{function}()")))))
        }
        _ => Ok(vec![modifier(text, place)?]),
    }
}

fn modifier(text: &str, place: Place) -> Result<Modifier> {
    let text = text.trim();
    let text = inside(text, '(', ')').unwrap_or(text);
    if text == "NA" {
        return Ok(Modifier::Free);
    }
    let number = match text.strip_prefix('-') {
        // Subtracting from zero keeps -0 from being a value of its own.
        Some(magnitude) => magnitude.trim_start().parse().map(|magnitude: f64| 0.0 - magnitude),
        None => text.parse(),
    };
    let label = inside(text, '"', '"').or_else(|| inside(text, '\'', '\'')).unwrap_or(text);
    match number {
        Ok(value) if value.is_finite() => Ok(Modifier::Value(value)),
        Ok(_) => Err(place.mistake("a fixed value must be finite")),
        Err(_) if is_label(label) => Ok(Modifier::Label(label.to_owned())),
        Err(_) => Err(place.mistake(format!("expected a number, a label or NA before *, but found {}", shown(text)))),
    }
}

fn inside(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.strip_suffix(close)?.trim())
}

fn is_label(text: &str) -> bool {
    text.trim_start_matches(['.', '_']).starts_with(char::is_alphabetic)
        && text.chars().all(|character| character.is_alphanumeric() || matches!(character, '.' | '_'))
}
