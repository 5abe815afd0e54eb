//! The language of the files under shaders/: WGSL with MiniJinja's directives (`#if`, `#for`) and `{{ }}` values.
//!
//! Two rules are added. `#include` takes a file once for a kernel, so each file can name what it needs. And outside
//! directives, the identifier `T` and the prefix `T_` stand for `{{ T.name }}`, so that code which is generic over a
//! tensor reads as WGSL. A file that uses a `T` from outside is included once for each.

use std::collections::HashSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, State, UndefinedBehavior};

/// Every file under shaders/, by its path there.
pub const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// The template that includes each of `files`.
pub const ROOT: &str = "kernel";

pub fn environment() -> Environment<'static> {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().line_statement_prefix("#").keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("the delimiters are distinct"));
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.set_auto_escape_callback(|_| AutoEscape::None);
    templates.add_function("unless_included", unless_included);
    templates.set_loader(|name| {
        let root = (ROOT, "#for file in files\n#include file\n#endfor\n");
        Ok(SOURCES.iter().chain([&root]).find(|source| source.0 == name).map(|source| to_minijinja(source.1)))
    });
    templates
}

/// The fault behind `error` with its lines, without the chain of includes that led there.
pub fn explain(error: &Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    format!("{:#}", causes.last().unwrap_or(error))
}

/// The files that a kernel has included so far, each with the name of its `T`.
#[derive(Default)]
struct Included(HashSet<(String, Option<String>)>);

/// A list of `file`, or an empty one if the kernel has it already.
fn unless_included(state: &mut State<'_, '_>, file: String) -> Result<Vec<String>, Error> {
    let instance = match state.lookup("T") {
        Some(generic) if state.get_template(&file)?.undeclared_variables(false).contains("T") => {
            Some(generic.get_attr("name")?.to_string())
        }
        _ => None,
    };
    let is_new = state.get_or_insert_extension_with(Included::default).0.insert((file.clone(), instance));
    Ok(if is_new { vec![file] } else { Vec::new() })
}

/// `source` with the two rules spelled out. Lines keep their numbers, for the sake of error messages.
fn to_minijinja(source: &str) -> String {
    let translate = |line: &str| match line.trim_start().strip_prefix('#') {
        None => with_generic_names(line),
        Some(directive) => match directive.strip_prefix("include ") {
            Some(file) => format!("#include unless_included({file})"),
            None => format!("#{directive}"),
        },
    };
    source.lines().map(|line| translate(line) + "\n").collect()
}

fn with_generic_names(mut line: &str) -> String {
    let mut result = String::new();
    while !line.is_empty() {
        let (token, rest) = line.split_at(token_length(line));
        match token.strip_prefix('T').filter(|suffix| suffix.is_empty() || suffix.starts_with('_')) {
            Some(suffix) => result.extend(["{{ T.name }}", suffix]),
            None => result.push_str(token),
        }
        line = rest;
    }
    result
}

/// The bytes of the comment, tag, word or other character that `line` starts with.
pub(super) fn token_length(line: &str) -> usize {
    let through = |end| line.find(end).map_or(line.len(), |at| at + 2);
    match line.get(..2) {
        Some("//") => line.len(),
        Some("{{") => through("}}"),
        Some("{%") => through("%}"),
        _ => {
            let word = line.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(line.len());
            word.max(line.chars().next().map_or(0, char::len_utf8))
        }
    }
}

#[cfg(test)]
mod tests {
    use minijinja::context;

    use super::{environment, to_minijinja};

    fn rendered(source: &str) -> String {
        let (a, b) = (context! { name => "a" }, context! { name => "b" });
        environment().render_str(&to_minijinja(source), context! { a, b }).unwrap()
    }

    #[test]
    fn a_generic_name_is_a_whole_identifier_or_its_prefix() {
        let line = "T_at(params.T, TILE, OUT_T, coopLoadT, {{ T.name | upper }}, {{ 9 // 2 }}, T_BITS); // T_at, 2π";
        let source = format!("    #with T = a\n{line}\n    #endwith");
        assert_eq!(rendered(&source), "a_at(params.a, TILE, OUT_T, coopLoadT, A, 4, a_BITS); // T_at, 2π\n");
    }

    #[test]
    fn a_file_is_included_once_and_a_generic_one_once_for_each_tensor() {
        let source = "#for T in [a, b, a]\n#include 'dtypes/mxfp4.wgsl'\n#endfor\n#include 'dtypes/fp4.wgsl'";
        let code = rendered(source);
        for function in ["fn a_fetch(", "fn b_fetch(", "fn doubled_fp4("] {
            assert_eq!(code.matches(function).count(), 1, "{function}");
        }
    }
}
