//! Counts, for two workgroups of two subgroups of 32.

use simulator::{Counts, Options};

use crate::run;

fn count(body: &str) -> Counts {
    run(body, &[1.0], Options { counts: true, ..Options::new(32) }).unwrap().1
}

#[test]
fn lines_are_counted_for_each_access_of_a_subgroup() {
    let lines = |load: &str| count(&format!("let value = {load};")).total(|traffic| traffic.lines);
    assert_eq!(lines("input[index]"), 4);
    assert_eq!(lines("input[index + 1u]"), 4 * 2);
    assert_eq!(lines("input[index * 32u]"), 4 * 32);
    assert_eq!(lines("quads[index]"), 4 * 4);
    assert_eq!(lines("input[7]"), 4);
}

#[test]
fn bytes_that_are_loaded_again_are_used_once() {
    let traffic = &count("if index < 48u { let value = input[group.x * 64u + index / 4u]; }").traffic[0];
    assert_eq!(
        (traffic.loaded_bytes, traffic.used_bytes, traffic.loading_invocations),
        (2 * 48 * 4, 2 * 12 * 4, 2 * 48)
    );
}

#[test]
fn a_conflict_has_as_many_ways_as_one_bank_has_words_to_serve() {
    let ways = |body: &str| count(body).worst_conflict.unwrap().ways;
    for (stride, expected) in [(1, 1), (2, 2), (8, 8), (17, 1), (32, 32)] {
        assert_eq!(ways(&format!("tile[index * {stride}u] = 1.0;")), expected, "at a stride of {stride}");
    }
    // Lanes that read one word share it, and vectors of 16 bytes go eight lanes at a time.
    assert_eq!(ways("tile[index] = 1.0; workgroupBarrier(); let value = tile[3];"), 1);
    assert_eq!(ways("wide_tile[index] = vec4f();"), 1);
    assert_eq!(ways("wide_tile[index * 4u] = vec4f();"), 4);
}

#[test]
fn barriers_and_workgroup_memory_are_counted() {
    let counts = count("tile[index] = 0.0; workgroupBarrier(); for (var i = 0; i < 5; i++) { workgroupBarrier(); }");
    assert_eq!((counts.barriers, counts.barriers_in_loops, counts.workgroup_bytes), (2 * 6, 1, 2048 * 4));
}

#[test]
fn lanes_that_a_branch_leaves_out_are_not_active() {
    assert_eq!(count("let value = input[index];").active_share(), 1.0);
    // The loop dwarfs what comes before it.
    let share = count("if lane < 8u { for (var i = 0; i < 1000; i++) {} }").active_share();
    assert!((share - 0.25).abs() < 0.001, "{share}");
}

#[test]
fn a_sample_runs_only_that_many_workgroups() {
    let options = Options { counts: true, sample: Some(1), ..Options::new(32) };
    let (output, counts) = run("output[group.x * 64u + index] = 1.0;", &[0.0], options).unwrap();
    assert_eq!((counts.workgroups, output.iter().sum::<f32>()), (1, 64.0));
}
