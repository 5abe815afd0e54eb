//! Plans that keep a case from costing several times what its neighbours do. `cargo xtask simulate --cliffs` finds such cases.

use ridgepoint::internal::cases::{Arrangement, Case, PRESETS, catalogue};
use ridgepoint::internal::runtime::{Dispatch, Trace};

use super::PLANNER;

fn case(name: &str) -> Case {
    catalogue::parse(name).unwrap()
}

fn on_nvidia(case: Case) -> Trace {
    case.trace(&PRESETS.iter().find(|preset| preset.name == "NVIDIA").unwrap().handle(&PLANNER)).unwrap()
}

/// The dispatch that does the most arithmetic.
fn heaviest(name: &str) -> Dispatch<()> {
    on_nvidia(case(name)).dispatches.into_iter().max_by(|a, b| a.cost.flops().total_cmp(&b.cost.flops())).unwrap()
}

#[test]
fn a_few_rows_have_workgroups_for_a_large_gpu() {
    for name in ["matmul:2x1536x1024", "matmul:8x4096x384", "mixed:3x1025x3072:f16", "linear:32x256x1024"] {
        assert!(heaviest(name).groups >= 64, "{name} has {} workgroups", heaviest(name).groups);
    }
}

#[test]
fn a_few_rows_take_a_kernel_that_they_fill() {
    for (name, kernel) in [
        ("batched:48x4x25x4096", "matmul/small"),
        ("linear:4x4096x3", "matmul/small"),
        ("matmul:1x2048x4096:q6_k", "matmul/direct"),
    ] {
        assert_eq!(heaviest(name).kernel.name(), kernel, "{name}");
    }
}

#[test]
fn a_shallow_product_gives_each_member_of_a_team_a_slice() {
    let has_short_spans = |name| heaviest(name).kernel.to_string().contains("SHORT_SPANS");
    assert!(has_short_spans("linear:8x4096x96:iq4_nl") && !has_short_spans("linear:8x4096x576:iq4_nl"));
}

#[test]
fn small_images_take_the_workgroups_of_their_matmul() {
    assert_eq!(heaviest("conv:1024x128x128x2x3").groups, heaviest("matmul:128x4096x1152").groups);
}

#[test]
fn a_transposed_operand_that_is_read_often_is_copied_first() {
    for (name, input) in [
        ("fast_causal:8x512x512x128:f16", 2),
        ("fast_causal:4x12x1536x256:f16", 2),
        ("fast:512x48x2048", 0),
        ("gather:2048x192x6144:f16", 0),
    ] {
        let [dense, transposed] =
            [Arrangement::Dense, Arrangement::Transposed].map(|it| on_nvidia(case(name).with_arranged(input, it)));
        let kernels = |trace: &Trace| Vec::from_iter(trace.dispatches.iter().map(|it| it.kernel.clone()));
        assert_eq!(transposed.dispatches[0].kernel.name(), "copy/transpose", "{name}");
        assert_eq!(kernels(&transposed)[1..], kernels(&dense), "{name}");
    }
}

#[test]
fn a_transposed_table_is_not_copied_for_a_few_of_its_rows() {
    let trace = on_nvidia(case("gather:16x4096x512").with_arranged(0, Arrangement::Transposed));
    assert_eq!(Vec::from_iter(trace.dispatches.iter().map(|it| it.kernel.name())), ["gather/rows"]);
}

#[test]
fn many_short_rows_take_no_more_invocations_for_one_more_element() {
    for (shorter, longer) in [("mean:393216x16", "mean:393216x17"), ("max:65536x128", "max:65536x129")] {
        assert_eq!(heaviest(shorter).groups, heaviest(longer).groups, "{longer}");
    }
}

#[test]
fn a_split_depth_reads_no_more_experts() {
    let trace = on_nvidia(case("experts:1x2x64x64x4096"));
    assert_eq!(trace.dispatches.last().unwrap().kernel.name(), "matmul/split_k");
    let bytes: f64 = trace.dispatches.iter().map(|dispatch| dispatch.cost.bytes()).sum();
    assert!(bytes < 1.1 * trace.cost.bytes(), "{bytes} of {}", trace.cost.bytes());
}
