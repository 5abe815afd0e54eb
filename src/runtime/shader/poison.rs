//! A hook for checks: makes a kernel fill its workgroup memory with NaN bits before it starts.
//!
//! Kernels run without zeroed workgroup memory, and on most drivers what is left there looks harmless. This is the
//! one place where Rust writes WGSL, and it relies on how kernels declare that memory: on one line, as a scalar, a
//! vector, an atomic or an array of those.

/// `source` with the filling at the start of `main`, or why that cannot be done.
pub(crate) fn workgroup_memory(source: &str) -> Result<String, String> {
    let declarations = source.lines().filter_map(|line| line.trim().strip_prefix("var<workgroup>"));
    let declarations: Vec<_> = declarations.collect();
    if declarations.is_empty() {
        return Ok(source.to_owned());
    }
    let unfit = || "poisoning needs a `@workgroup_size` and a `fn main`".to_owned();
    let size = between(source, "@workgroup_size(", "fn main(").ok_or_else(unfit)?;
    let size = size.trim_end().trim_end_matches("@compute").trim_end().strip_suffix(')').ok_or_else(unfit)?;
    let signature = between(source, "fn main(", "{").ok_or_else(unfit)?;
    let lane = if signature.contains(" lane: u32") { "" } else { "@builtin(local_invocation_index) lane: u32, " };

    // The bits depend on `lane`, so that no compiler can fold the NaN away.
    let mut filling = String::from("\nlet poison = lane | 0xffc00000u;\n");
    for declaration in declarations {
        filling += &fill(declaration, size).ok_or_else(|| format!("cannot poison `var<workgroup>{declaration}`"))?;
    }
    let poisoned = format!("fn main({lane}{signature}{{{filling}workgroupBarrier();");
    Ok(source.replacen(&format!("fn main({signature}{{"), &poisoned, 1))
}

/// The statement by which a workgroup of `size` fills the variable in `declaration`.
fn fill(declaration: &str, size: &str) -> Option<String> {
    let (name, kind) = declaration.split_once(';')?.0.split_once(':')?;
    let (name, kind) = (name.trim(), kind.trim());
    let (place, element, length) = match kind.strip_prefix("array<") {
        Some(rest) => {
            let (element, length) = rest.strip_suffix('>')?.split_once(',')?;
            (format!("{name}[poison_index]"), element.trim(), length)
        }
        None => (name.to_owned(), kind, "1"),
    };
    let scalar = element.strip_prefix("vec").map_or(element, |rest| rest[1..].trim_matches(['<', '>']));
    let scalar = match scalar {
        "f32" | "f" => "bitcast<f32>(poison)",
        "f16" | "h" => "f16(bitcast<f32>(poison))",
        "u32" | "u" | "atomic<u32>" => "poison",
        "i32" | "i" | "atomic<i32>" => "bitcast<i32>(poison)",
        _ => return None,
    };
    let store = match element.starts_with("atomic") {
        true => format!("atomicStore(&{place}, {scalar})"),
        false => format!("{place} = {element}({scalar})"),
    };
    Some(format!(
        "for (var poison_index = lane; poison_index < u32({length}); poison_index += u32({size})) {{ {store}; }}\n"
    ))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

#[cfg(test)]
mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::workgroup_memory;

    fn kernel(kind: &str) -> String {
        format!(
            "enable f16;\nconst SIZE = 64;\nvar<workgroup> tile: {kind}; // A comment.\n\
             @compute @workgroup_size(SIZE)\nfn main(@builtin(local_invocation_index) lane: u32) {{}}"
        )
    }

    #[test]
    fn each_kind_of_declaration_gives_valid_wgsl() {
        for kind in ["array<f32, 2 * SIZE>", "array<vec4f, 3u>", "array<vec2<f16>, 8>", "array<atomic<u32>, 9>"] {
            let source = workgroup_memory(&kernel(kind)).unwrap();
            assert!(source.contains("poison_index += u32(SIZE)") && source.contains("workgroupBarrier"), "{source}");
            let module = naga::front::wgsl::parse_str(&source).unwrap();
            Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
        }
    }

    #[test]
    fn memory_that_cannot_be_poisoned_is_an_error() {
        assert!(workgroup_memory(&kernel("array<Pair, 4>")).unwrap_err().contains("tile: array<Pair, 4>"));
        assert!(workgroup_memory(&kernel("f32").replace("main", "start")).unwrap_err().contains("fn main"));
    }
}
