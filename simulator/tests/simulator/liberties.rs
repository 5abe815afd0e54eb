//! What the options change.

use std::collections::HashSet;

use simulator::{Liberties, Options};

use crate::run;

/// The value of `expression` on a kind GPU and with `liberties`, where `x`, `y` and `z` are `values`.
fn both(expression: &str, values: [f32; 3], liberties: Liberties) -> [f32; 2] {
    let body =
        format!("let x = input[0]; let y = input[1]; let z = input[2]; output[group.x * 64u + index] = {expression};");
    [Liberties::default(), liberties]
        .map(|liberties| run(&body, &values, Options { liberties, ..Options::new(32) }).unwrap().0[1])
}

#[test]
fn subnormals_can_be_flushed() {
    let flushing = Liberties { flush_subnormals: true, ..Liberties::default() };
    assert_eq!(both("x * y", [1e-40, 2.0, 0.0], flushing), [2.0 * 1e-40, 0.0]);
    assert_eq!(both("unpack2x16float(u32(x)).x", [1.0, 0.0, 0.0], flushing), [2f32.powi(-24), 0.0]);
}

#[test]
fn fast_math_reorders_sums_and_forgets_nan() {
    let fast = Liberties { fast_math: true, ..Liberties::default() };
    assert_eq!(both("(x - y) + z", [1e8, 1e8, 1.0], fast), [1.0, 0.0]);
    assert_eq!(both("f32(x != x)", [f32::NAN, 0.0, 0.0], fast), [1.0, 0.0]);
}

#[test]
fn functions_can_be_as_inexact_as_is_allowed() {
    let [exact, inexact] = both("sin(x)", [1.0, 0.0, 0.0], Liberties { least_accuracy: true, ..Liberties::default() });
    assert_eq!((exact, (exact - inexact).abs()), (1f32.sin(), 2f32.powi(-11)));
}

#[test]
fn invocations_can_be_scattered_over_subgroups() {
    let scattering = Liberties { scatter_invocations: true, ..Liberties::default() };
    assert_eq!(both("f32(lane)", [0.0; 3], scattering), [1.0, 0.0]);
}

#[test]
fn subgroups_have_the_width_that_is_asked_for_unless_the_workgroup_is_smaller() {
    for (width, lanes) in [(16, 16.0), (32, 32.0), (64, 64.0), (128, 64.0)] {
        let (output, _) =
            run("output[group.x * 64u + index] = subgroupAdd(input[0]);", &[1.0], Options::new(width)).unwrap();
        assert_eq!(output[..128], [lanes; 128]);
    }
}

#[test]
fn the_seed_changes_the_order_of_subgroups() {
    let source = "@group(0) @binding(1) var<storage, read_write> last: atomic<u32>;
        @compute @workgroup_size(64) fn main(@builtin(subgroup_id) id: u32) { atomicExchange(&last, id); }";
    let shader = simulator::Shader::new("order", source).unwrap();
    let last = |seed| {
        let mut word = [0; 4];
        let launch =
            simulator::Launch { grid: [1; 3], params: &[], buffers: vec![simulator::Buffer::Write(&mut word)] };
        shader.run(launch, &Options { seed, ..Options::new(16) }).unwrap();
        word[0]
    };
    assert_eq!((0..64).map(last).collect::<HashSet<_>>(), HashSet::from([0, 1, 2, 3]));
}

#[test]
fn packed_bytes_are_multiplied_with_and_without_their_signs() {
    let dot = |name: &str| {
        both(&format!("f32({name}(u32(x), u32(y)))"), [0x02ff as f32, 0x0304 as f32, 0.0], Liberties::default())
    };
    assert_eq!([dot("dot4I8Packed")[0], dot("dot4U8Packed")[0]], [2.0 * 3.0 - 4.0, 2.0 * 3.0 + 255.0 * 4.0]);
}
