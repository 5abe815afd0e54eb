//! One planted fault of each kind, beside the same kernel without it.

use simulator::FaultKind::{self, Divergent, Endless, Misaligned, OutOfBounds, Race, Unusable, Unwritten};
use simulator::Options;

use crate::run;

/// Requires `body` to have the fault `kind` in any order of subgroups, and to have none with `cure` applied.
fn planted(kind: FaultKind, body: &str, cure: (&str, &str)) {
    for options in (0..8).map(|seed| Options { seed, ..Options::new(32) }) {
        assert_eq!(run(body, &[1.0], options).err().map(|fault| fault.kind), Some(kind), "{body}");
        run(&body.replace(cure.0, cure.1), &[1.0], options).unwrap_or_else(|fault| panic!("{fault}"));
    }
}

const BARRIER: (&str, &str) = ("/**/", "workgroupBarrier();");
const MATRIX: &str = "coop_mat16x16<f32, C>";

#[test]
fn races_in_workgroup_memory() {
    planted(Race, "tile[index] = 1.0; /**/ let value = tile[63u - index];", BARRIER);
    planted(Race, "tile[index] = 1.0; /**/ tile[63u - index] = 2.0;", BARRIER);
    planted(Race, "tile[index] = 1.0; workgroupBarrier(); let value = tile[0]; /**/ tile[index] = 2.0;", BARRIER);
    // WGSL does not promise that a subgroup runs in lockstep, nor that a vector's components are written apart.
    planted(Race, "tile[index] = 1.0; /**/ let value = tile[index ^ 1u];", ("/**/", "subgroupBarrier();"));
    planted(Race, "tile[index] = 1.0; subgroupBarrier(); /**/ let value = tile[index ^ 32u];", BARRIER);
    planted(Race, "wide_tile[index / 4u][index % 4u] = 1.0;", ("index / 4u", "index"));
}

#[test]
fn races_in_storage_memory() {
    planted(Race, "output[index] = 1.0;", ("index", "group.x * 64u + index"));
    planted(Race, "if index == 0u { output[group.x] = output[1u - group.x]; }", ("1u - ", ""));
    let exchange =
        "let own = group.x * 64u + index; output[own] = 1.0; workgroupBarrier(); let value = output[own ^ 1u];";
    planted(Race, exchange, ("workgroupBarrier", "storageBarrier"));
}

#[test]
fn a_read_of_unwritten_workgroup_memory() {
    planted(Unwritten, "if index > 0u { tile[index] = 1.0; } workgroupBarrier(); let value = tile[0];", (">", ">="));
    // Nothing is left from the workgroup before.
    let body = "if group.x == 0u { tile[index] = 1.0; } let value = tile[index];";
    planted(Unwritten, body, ("== 0u", "< 2u"));
}

#[test]
fn accesses_out_of_bounds() {
    planted(OutOfBounds, "let value = input[index + 4033u];", ("4033", "4032"));
    planted(OutOfBounds, "let value = input[index - 1u];", ("-", "+"));
    planted(OutOfBounds, "tile[index + 1985u] = 1.0;", ("1985", "1984"));
    planted(OutOfBounds, "var own: array<f32, 4>; own[index % 5u] = 1.0;", ("5u", "4u"));
    planted(OutOfBounds, &format!("let m = coopLoadT<{MATRIX}>(&input[3844], 16u);"), ("3844", "3840"));
}

#[test]
fn barriers_and_matrix_operations_that_only_some_reach() {
    planted(Divergent, "if index == 5u { return; } workgroupBarrier();", ("5u", "64u"));
    planted(Divergent, "if index >= 32u { return; } workgroupBarrier();", ("32u", "64u"));
    let load = |place: &str| format!("let m = coopLoadT<{MATRIX}>(&input[{place}], 16u);");
    // naga refuses a matrix operation under an uneven `if`, but does not look at a loop's condition.
    let in_loop = format!("for (var i = lane; i < 16u; i += 32u) {{ {} }}", load("0"));
    planted(Divergent, &in_loop, ("= lane", "= index / 32u * 16u"));
    planted(Divergent, &load("lane * 4u"), ("lane", "index / 32u"));
    planted(Misaligned, &load("2"), ("[2]", "[4]"));
}

#[test]
fn a_loop_that_some_drivers_would_cut_short() {
    planted(Endless, "for (var i = 0; i < 70000; i++) {}", ("70000", "7"));
}

#[test]
fn what_is_not_simulated_is_refused() {
    planted(Unusable, "let value = atan(input[0]);", ("atan", "abs"));
}

#[test]
fn the_message_names_the_kernel_and_both_lines() {
    let body = "tile[index] = 1.0;\nlet value = tile[63u - index];";
    let message = run(body, &[1.0], Options::new(32)).unwrap_err().to_string();
    for part in ["race", "kernel planted", "`tile`", "line 14: tile[index] = 1.0;", "line 15: let value = tile[63u"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn only_the_subgroup_that_alone_loaded_a_matrix_may_replace_it() {
    let own = "group.x * 512u + index / 32u * 256u";
    let body =
        format!("let m = coopLoadT<{MATRIX}>(&output[group.x * 512u], 16u); coopStoreT(m, &output[{own}], 16u);");
    planted(Race, &body, ("[group.x * 512u]", &format!("[{own}]")));
}
