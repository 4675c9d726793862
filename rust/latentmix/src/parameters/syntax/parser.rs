//! Reads the statements and block headers of a structure, and the entries of a list of what differs.

use super::terms::{mark_intercept, mark_thresholds, sum};
use super::tokens::{Kind, Token, split_at_bar, statements};
use super::{Entry, Header, Name, Operator, Place, Section, Statement, Text};
use crate::{Error, Result};

/// lavaan's other operators. They can be part of a name, so they are sought only where there is no known operator.
const UNSUPPORTED: [(&str, &str); 4] = [
    (":=", "defined parameters (:=) are not supported"),
    ("==", "constraints with == are not supported: give equal parameters the same label"),
    ("<", "inequality constraints (<) are not supported"),
    (">", "inequality constraints (>) are not supported"),
];

pub fn parse_structure(source: &str) -> Result<Text> {
    let mut sections = Vec::new();
    let mut open = Section::default();
    for mut tokens in statements(source, false)? {
        // A group's label may hold a bar.
        if keyword(&tokens[0]).is_none() {
            split_at_bar(&mut tokens);
        }
        if let Some(statement) = statement(&tokens)? {
            open.statements.push(statement);
            continue;
        }
        let place = tokens[0].place;
        let header = header(&tokens)?;
        let is_class = |header: &Header| matches!(header, Header::Class(_));
        if open.statements.is_empty() && open.header.as_ref().is_some_and(|outer| is_class(outer) != is_class(&header))
        {
            return Err(place.mistake("blocks of classes and of groups cannot be nested"));
        }
        let next = Section { at: place.at, header: Some(header), statements: Vec::new() };
        sections.push(std::mem::replace(&mut open, next));
    }
    sections.push(open);
    sections.retain(|section| section.header.is_some() || !section.statements.is_empty());
    Ok(Text { source: source.to_owned(), sections })
}

pub fn parse_selection(source: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for mut tokens in statements(source, true)? {
        let place = tokens[0].place;
        if let Some(star) = tokens.iter().find(|token| token.kind == Kind::Star) {
            return Err(star.place.mistake("values and labels belong in the structure, not in a list of what differs"));
        }
        split_at_bar(&mut tokens);
        if let Some(statement) = statement(&tokens)? {
            entries.push(Entry::Statement(statement));
        } else {
            entries.extend(sum(&tokens, place)?.into_iter().map(Entry::Word));
        }
    }
    Ok(entries)
}

/// The statement that these tokens make, if they hold an operator.
fn statement(tokens: &[Token]) -> Result<Option<Statement>> {
    let mut operators = tokens.iter().enumerate().filter_map(|(index, token)| match token.kind {
        Kind::Operator(operator) => Some((index, operator, token.place)),
        _ => None,
    });
    let Some((index, operator, place)) = operators.next() else { return Ok(None) };
    if let Some((_, _, second)) = operators.next() {
        return Err(second.mistake("a statement has one operator: put ; or a new line between statements"));
    }
    if keyword(&tokens[0]).is_some_and(|(_, rest)| rest.contains(char::is_whitespace)) {
        return Err(tokens[0].place.mistake("a block's header needs ; or a new line after it"));
    }
    let left = sum(&tokens[..index], place)?;
    for term in &left {
        let place = Place { at: term.at, ..place };
        if !term.modifiers.is_empty() {
            return Err(place.mistake("values and labels belong to the right of the operator"));
        }
        if operator == Operator::MeasuredBy && matches!(term.name, Name::Range(..)) {
            return Err(place.mistake("a range cannot name new factors"));
        }
    }
    let mut right = sum(&tokens[index + 1..], place)?;
    for term in &mut right {
        match operator {
            Operator::RegressedOn => mark_intercept(term),
            Operator::HasThresholds => mark_thresholds(term, Place { at: term.at, ..place })?,
            Operator::MeasuredBy | Operator::CovariesWith => {}
        }
    }
    Ok(Some(Statement { left, operator, right }))
}

/// The word that opens a block, and what follows its colon.
fn keyword<'a>(token: &Token<'a>) -> Option<(&'static str, &'a str)> {
    let Kind::Bare(text) = token.kind else { return None };
    let (word, rest) = text.split_once(':')?;
    let known = ["class", "group", "level"].into_iter().find(|known| word.trim_end().eq_ignore_ascii_case(known))?;
    Some((known, rest.trim_start()))
}

fn header(tokens: &[Token]) -> Result<Header> {
    let place = tokens[0].place;
    match (keyword(&tokens[0]), &tokens[1..]) {
        (None, _) => Err(missing_operator(tokens)),
        (Some(("level", _)), _) => Err(place.mistake("multilevel models (level:) are not supported")),
        (Some(("class", number)), rest) => match number.parse::<usize>() {
            Ok(number @ 1..) if rest.is_empty() => Ok(Header::Class(number - 1)),
            _ => Err(place.mistake("a class's block needs its number, counted from 1, as in 'class: 2'")),
        },
        (Some((_, "")), [Token { kind: Kind::Quoted(label), .. }]) => Ok(Header::Group(label.clone())),
        (Some((_, label)), []) if !label.is_empty() => Ok(Header::Group(label.to_owned())),
        _ => Err(place.mistake("a group's block needs one label or number, as in 'group: 2'")),
    }
}

fn missing_operator(tokens: &[Token]) -> Error {
    for Token { place, kind } in tokens {
        let Kind::Bare(text) = kind else { continue };
        for (sign, cause) in UNSUPPORTED {
            if let Some(offset) = text.find(sign) {
                return Place { at: place.at + offset, ..*place }.mistake(cause);
            }
        }
    }
    tokens[0].place.mistake("this statement has no operator: write 'factor =~ item + item', or use ~ or ~~")
}
