//! Reads one side of a statement.

use super::modifier::modifiers;
use super::tokens::{Kind, Token};
use super::{Modifier, Name, Place, Term};
use crate::Result;

/// The terms that `+` joins. If there are none, the mistake is shown at `operator`.
pub fn sum(tokens: &[Token], operator: Place) -> Result<Vec<Term>> {
    let mut terms = Vec::new();
    let mut start = 0;
    for part in tokens.split(|token| token.kind == Kind::Plus) {
        let Some(first) = part.first() else {
            let plus = tokens.get(start).or(tokens.last());
            return Err(plus.map_or(operator, |plus| plus.place).mistake("a name is missing beside this sign"));
        };
        terms.push(term(part, first.place)?);
        start += part.len() + 1;
    }
    Ok(terms)
}

/// Reads `1` and `0` as they are meant to the right of `~`.
pub fn mark_intercept(term: &mut Term) {
    match &term.name {
        Name::Bare(name) if name == "1" => term.name = Name::Intercept,
        Name::Bare(name) if name == "0" && term.modifiers.is_empty() => {
            term.name = Name::Intercept;
            term.modifiers.push(Modifier::Value(0.0));
        }
        _ => {}
    }
}

/// Reads `t2` or `t1:t3` as it is meant to the right of `|`.
pub fn mark_thresholds(term: &mut Term, place: Place) -> Result<()> {
    let number = |name: &str| name.trim().strip_prefix('t')?.parse::<u8>().ok().map(usize::from);
    let written = term.single().unwrap_or_default();
    let (first, last) = written.split_once(':').unwrap_or((written, written));
    match number(first).zip(number(last)) {
        Some((first @ 1.., last)) if first <= last => term.name = Name::Thresholds(first - 1..last),
        _ => return Err(place.mistake("thresholds are called t1, t2 and so on, as in 'u1 | t1 + t2' or 'u1 | t1:t2'")),
    }
    Ok(())
}

fn term(tokens: &[Token], place: Place) -> Result<Term> {
    let (modifiers, rest) = match tokens {
        [Token { kind: Kind::Bare(text), .. }, Token { kind: Kind::Star, place: star }, rest @ ..] => {
            if rest.is_empty() {
                return Err(star.mistake("a name is missing after this sign"));
            }
            (modifiers(text, place)?, rest)
        }
        _ => (Vec::new(), tokens),
    };
    if let Some(star) = rest.iter().find(|token| token.kind == Kind::Star) {
        let cause = "a * needs one number, label or NA before it; to give two, repeat the term, as in NA*y1 + a*y1";
        return Err(star.place.mistake(cause));
    }
    let name = name(rest).ok_or_else(|| place.mistake("backticks must enclose a whole name, with + between names"))?;
    Ok(Term { at: place.at, modifiers, name })
}

fn name(tokens: &[Token]) -> Option<Name> {
    let range = |first: &str, last: &str| Name::Range(first.to_owned(), last.to_owned());
    let kind = |index: usize| tokens.get(index).map(|token| &token.kind);
    match (kind(0)?, kind(1), kind(2), kind(3)) {
        (Kind::Bare(name), None, ..) => Some(Name::Bare((*name).to_owned())),
        (Kind::Quoted(name), None, ..) => Some(Name::Quoted(name.clone())),
        (Kind::Quoted(first), Some(Kind::Bare(":")), Some(Kind::Quoted(last)), None) => Some(range(first, last)),
        (Kind::Quoted(first), Some(Kind::Bare(last)), None, _) => Some(range(first, last.strip_prefix(':')?.trim())),
        (Kind::Bare(first), Some(Kind::Quoted(last)), None, _) => Some(range(first.strip_suffix(':')?.trim(), last)),
        _ => None,
    }
}
