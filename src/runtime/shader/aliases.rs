//! Writes out each `alias` of a shader as the type that it stands for.
//!
//! naga takes an alias for a type of its own. Its SPIR-V then has two array types that do not match, and its HLSL
//! defines the zero of a vector twice.

use std::collections::HashMap;

type Aliases<'a> = HashMap<&'a str, &'a str>;

/// `source` without its aliases, each of which is declared on a line of its own.
pub fn expand(source: &str) -> String {
    let aliases: Aliases = source.lines().filter_map(declaration).collect();
    let mut expanded = String::with_capacity(source.len());
    for line in source.split_inclusive('\n').filter(|line| declaration(line).is_none()) {
        write(line, &aliases, &mut expanded);
    }
    expanded
}

fn declaration(line: &str) -> Option<(&str, &str)> {
    line.trim_start().strip_prefix("alias ")?.split_once(';')?.0.split_once(" = ")
}

fn write(text: &str, aliases: &Aliases, out: &mut String) {
    let ends_a_word = |character: char| !character.is_alphanumeric() && character != '_';
    for piece in text.split_inclusive(ends_a_word) {
        let word = piece.trim_end_matches(ends_a_word);
        match aliases.get(word) {
            Some(meaning) => write(meaning, aliases, out),
            None => out.push_str(word),
        }
        out.push_str(&piece[word.len()..]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_words_are_replaced_through_any_number_of_aliases() {
        let source = "alias Cell = vec4<Element>;\nvar cells: array<Cell, Cells>;\nalias Element = f16; // Half.\n";
        assert_eq!(super::expand(source), "var cells: array<vec4<f16>, Cells>;\n");
    }
}
