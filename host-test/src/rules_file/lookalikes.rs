//! Names the characters that word processors, chats and web pages put into pasted text.

use std::ops::Range;

use super::finding::Fault;

/// What a character is, and what to do about it.
fn describe(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '‘' | '’' | '“' | '”' | '„' => ("a curly quote", "type a straight one, ' or \""),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "type an ordinary space"),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => ("a typographic space", "type an ordinary space"),
        '\u{200b}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "delete it"),
        '–' | '—' | '−' => ("a typographic dash", "type a hyphen, -"),
        '：' => ("a full-width colon", "type : and a space"),
        _ => return None,
    })
}

/// Refuses a key or value that would quietly mean something other than it looks.
pub fn in_value(text: &str, is_plain: bool, range: &Range<usize>) -> Option<Fault> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Some(Fault::new(range.clone(), "this text is not UTF-8").help("save the file as UTF-8"));
    }
    // Within a name, an apostrophe or a dash may be meant.
    let is_stray = |&(offset, character): &(usize, char)| offset == 0 || !"‘’“”„–—−：".contains(character);
    let mut suspects = text.char_indices().filter(|_| is_plain).filter(is_stray);
    suspects.find_map(|(offset, character)| {
        let (name, remedy) = describe(character)?;
        // Folding lines moves what follows the first.
        let start = range.start + offset;
        let marked = if range.len() == text.len() { start..start + character.len_utf8() } else { range.clone() };
        Some(Fault::new(marked, format!("this is {name} (U+{:04X})", u32::from(character))).help(remedy))
    })
}

/// The likely cause of a fault in this marked text.
pub fn note(marked: &str) -> Option<String> {
    marked.chars().find_map(|character| {
        let (name, remedy) = describe(character)?;
        Some(format!("the marked text has {name} (U+{:04X}); {remedy}", u32::from(character)))
    })
}
