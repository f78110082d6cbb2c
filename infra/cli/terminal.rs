//! Keeping users' text from acting on the terminal that shows it.

/// A control character can move the cursor or start an escape sequence. The others reorder or break the line.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with a space for each unsafe character.
pub fn line(text: &str) -> String {
    text.replace(is_unsafe, " ")
}

/// The same, for a message of several lines.
pub fn lines(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// The same JSON, with each unsafe character escaped. A line break in it is only layout.
pub fn json(text: &str) -> String {
    let escaped = |character: char| match character {
        _ if character != '\n' && is_unsafe(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    text.chars().map(escaped).collect()
}
