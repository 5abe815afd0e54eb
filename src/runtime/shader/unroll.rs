//! `@unroll for`, the one statement that shaders have beyond WGSL. naga unrolls no loop, and an array that a loop's
//! counter indexes ends up in slow memory unless the driver happens to.
//!
//! `@unroll for (var i = START; i < END; i++) {` stands on a line of its own, and may step by `i += STEP`. Its body is
//! written once for each turn, with `i` as a `const`. The three numbers may use any `const` that fits on one line.

use std::collections::HashMap;

use minijinja::{Environment, Value};

use super::template::token_length;

/// The expression of each `const` that is in scope.
type Constants<'a> = HashMap<&'a str, String>;

/// `source` as plain WGSL, or what is wrong with one of its loops.
pub fn unroll(source: &str) -> Result<String, String> {
    let lines: Vec<_> = source.lines().collect();
    let mut constants = lines.iter().filter_map(|line| declaration(line)).collect();
    let mut unroller = Unroller { calculator: Environment::empty(), result: String::with_capacity(source.len()) };
    unroller.calculator.add_function("min", |a: i64, b: i64| a.min(b));
    unroller.calculator.add_function("max", |a: i64, b: i64| a.max(b));
    unroller.calculator.add_function("select", |no: Value, yes: Value, which: bool| if which { yes } else { no });
    unroller.write(&lines, &mut constants)?;
    Ok(unroller.result)
}

struct Unroller {
    calculator: Environment<'static>,
    result: String,
}

impl Unroller {
    fn write<'a>(&mut self, mut lines: &[&'a str], constants: &mut Constants<'a>) -> Result<(), String> {
        while let Some(&line) = lines.split_off_first() {
            let Some((indent, header)) = line.split_once("@unroll for ").filter(|parts| parts.0.trim().is_empty())
            else {
                constants.extend(declaration(line.trim_start()));
                self.result.extend([line, "\n"]);
                continue;
            };
            let refuse = |cause: &str| format!("`{}` {cause}", line.trim());
            let (counter, numbers) = parse_header(header).ok_or_else(|| refuse("does not count up from a number"))?;
            let number = |text| self.evaluate(text, constants).ok()?.as_usize();
            let [Some(start), Some(end), Some(step @ 1..)] = numbers.map(number) else {
                return Err(refuse("has a number that is not constant"));
            };
            let body = lines.split_off(..body_length(lines).ok_or_else(|| refuse("does not end"))?).unwrap_or_default();
            lines.split_off_first();
            for turn in (start..end).step_by(step) {
                constants.insert(counter, turn.to_string());
                self.result += &format!("{indent}{{ const {counter} = {turn}u;\n");
                self.write(body, constants)?;
                self.result.extend([indent, "}\n"]);
            }
        }
        Ok(())
    }

    /// The value of a WGSL expression of whole numbers and flags, which differs from MiniJinja's only in spelling.
    fn evaluate(&self, mut expression: &str, constants: &Constants) -> Result<Value, minijinja::Error> {
        let mut translation = String::new();
        while !expression.is_empty() {
            let length = if expression.starts_with(['&', '|']) { 2 } else { token_length(expression) };
            let (token, rest) = expression.split_at(length.min(expression.len()));
            translation += &match (token, constants.get(token)) {
                (_, Some(definition)) => self.evaluate(definition, constants)?.to_string(),
                ("/", _) => "//".to_owned(),
                ("&&", _) => " and ".to_owned(),
                ("||", _) => " or ".to_owned(),
                ("!", _) if !rest.starts_with('=') => " not ".to_owned(),
                _ if token.starts_with(char::is_numeric) => token.trim_end_matches('u').to_owned(),
                _ => token.to_owned(),
            };
            expression = rest;
        }
        self.calculator.compile_expression(&translation)?.eval(())
    }
}

/// The name and the expression of a `const` at the start of `line`.
fn declaration(line: &str) -> Option<(&str, String)> {
    let (name, expression) = line.strip_prefix("const ")?.split_once(';')?.0.split_once(" = ")?;
    Some((name, expression.to_owned()))
}

/// The counter of `(var i = START; i < END; i += STEP) {`, and those three.
fn parse_header(header: &str) -> Option<(&str, [&str; 3])> {
    let mut parts = header.strip_prefix("(var ")?.strip_suffix(") {")?.split("; ");
    let (counter, start) = parts.next()?.split_once(" = ")?;
    let end = parts.next()?.strip_prefix(counter)?.strip_prefix(" < ")?;
    let step = match parts.next()?.strip_prefix(counter)? {
        "++" => "1",
        increase => increase.strip_prefix(" += ")?,
    };
    Some((counter, [start, end, step]))
}

/// The lines before the one that closes the block which has just been opened.
fn body_length(lines: &[&str]) -> Option<usize> {
    let mut depth = 1;
    lines.iter().position(|line| {
        let code = line.split("//").next().unwrap_or_default();
        depth += code.matches('{').count() as isize - code.matches('}').count() as isize;
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::unroll;

    #[test]
    fn a_loop_is_written_out_with_the_constants_in_scope() {
        let source = "@unroll for (var i = 1u; i < END; i += 2u) {
            const NEXT = i + 1u;
            @unroll for (var j = i; j < NEXT; j++) {
                if j > 0u { f(); } // }
            }
        }\nconst END = select(0u, min(9u / 2u, 7u), !OFF && 1u != 2u);\nconst OFF = false;";
        let turn =
            |i| format!("{{ const i = {i}u; const NEXT = i + 1u; {{ const j = {i}u; if j > 0u {{ f(); }} // }} }} }}");
        let words = unroll(source).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.starts_with(&format!("{} {} const END", turn(1), turn(3))), "{words}");
    }

    #[test]
    fn a_loop_that_cannot_be_unrolled_is_named() {
        for (source, cause) in [
            ("@unroll for (var i = 0u; i < params.rows; i++) {\n}", "not constant"),
            ("@unroll for (var i = 0u; i < 4u; i += 0u) {\n}", "not constant"),
            ("@unroll for (var i = 4u; i > 0u; i--) {\n}", "does not count up"),
            ("@unroll for (var i = 0u; i < 4u; i++) {", "does not end"),
        ] {
            let message = unroll(source).unwrap_err();
            assert!(message.starts_with("`@unroll for (var i") && message.contains(cause), "{message}");
        }
    }
}
