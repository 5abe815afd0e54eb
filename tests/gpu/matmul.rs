//! Matmul on any shape, view and format.

use std::collections::HashSet;

use proptest::prelude::*;
use ridgepoint::internal::cases::catalogue::matmul::Product;
use ridgepoint::internal::cases::{Arrangement, Input};
use ridgepoint::internal::runtime::{Capabilities, Family};
use ridgepoint::{Activation, DType, Error, Gpu, Matmul, Precision, Tensor};

use crate::support::{
    arrangement, assert_matches_twin, assert_refused, assert_some_variant_matches_twin, counting, gpu, gpu_with,
    seeded, size, untuned,
};

fn float() -> impl Strategy<Value = DType> + Clone {
    prop::sample::select(&[DType::F32, DType::F32, DType::F16, DType::BF16][..])
}

/// The batch axes of both operands and of the result.
fn batches() -> impl Strategy<Value = [Vec<usize>; 3]> {
    (prop::collection::vec((1..4usize, 0..4u8), 0..=4), 0..3usize).prop_map(|(axes, dropped)| {
        let side =
            |broadcast| axes.iter().map(|&(size, pick)| if pick == broadcast { 1 } else { size }).collect::<Vec<_>>();
        let (a, mut b) = (side(0), side(1));
        b.drain(..dropped.min(b.len()));
        let mut out = a.clone();
        out.iter_mut().rev().zip(b.iter().rev()).for_each(|(out, &b)| *out = b.max(*out));
        [a, b, out]
    })
}

prop_compose! {
    fn product(largest: usize)(
        [a_batch, b_batch, batch] in batches(),
        (m, n, k) in (size(largest), size(largest), size(largest)),
        dtypes in [float(), float(), float()],
        arrangements in [arrangement(), arrangement(), arrangement()],
        activation in prop::option::weighted(0.3, prop::sample::select(Activation::ALL)),
        (bias, residual, mixed) in (prop::bool::weighted(0.3), prop::bool::weighted(0.3), prop::bool::weighted(0.3)),
    ) -> Product {
        let shape = |batch: &[usize], rows, columns| [batch, &[rows, columns]].concat();
        let a = Input::random(&shape(&a_batch, m, k), dtypes[0]).arranged(arrangements[0]);
        let b = Input::random(&shape(&b_batch, k, n), dtypes[1]).arranged(arrangements[1]);
        Product {
            alpha: -1.5,
            bias: bias.then(|| Input::random(&[n], DType::F32)),
            activation,
            residual: residual.then(|| Input::random(&shape(&batch, m, 1), DType::F16)),
            precision: if mixed { Precision::Mixed } else { Precision::Full },
            out: Some(Input::poisoned(&shape(&batch, m, n), dtypes[2]).arranged(arrangements[2])),
            ..Product::new(a, b)
        }
    }
}

prop_compose! {
    /// Mostly one row, for which a single kernel does the norm and the gate too.
    fn layer()(
        batch in prop_oneof![3 => Just(vec![]), 1 => Just(vec![1, 1]), 1 => Just(vec![2])],
        (m, n, k) in (prop_oneof![4 => Just(1), 1 => size(20)], size(300), size(200)),
        dtype in prop_oneof![2 => float(), 1 => prop::sample::select(&[DType::Q8_0, DType::Q4_0, DType::Mxfp4][..])],
        (norm_dtype, (norm, gated)) in (float(), prop::sample::select(&[(true, true), (true, false), (false, true)][..])),
        (row_stored, weight_stored) in (arrangement(), prop::option::weighted(0.3, arrangement())),
    ) -> Product {
        let k = k.next_multiple_of(dtype.block_values());
        let stored = |weight: Input| weight_stored.iter().filter(|_| dtype.is_float()).fold(weight, |weight, &way| weight.arranged(way));
        let layer = Product::normalized_and_gated(&[m, n, k], dtype);
        Product {
            a: Input::random(&[&batch[..], &[m, k]].concat(), DType::F32).arranged(row_stored),
            norm: norm.then(|| Input::random(&[k], norm_dtype)),
            gated: gated.then(|| stored(layer.b.clone())),
            residual: Some(Input::random(&[n], DType::F32)),
            ..layer
        }
    }
}

/// Holds seeded products to their twins, each on a random variant.
fn for_random(cases: u32, products: impl Strategy<Value = Product>, gpu: &Gpu) {
    let mut runner = proptest::test_runner::TestRunner::new(seeded(cases));
    let strategy = (products.no_shrink(), any::<usize>());
    let outcome = runner.run(&strategy, |(product, pick)| {
        assert_some_variant_matches_twin(gpu, &product.case(), pick);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
#[ignore = "slow"]
fn products_match_their_twins() {
    for_random(40, product(70), gpu());
}

#[test]
#[ignore = "slow"]
fn norms_and_gates_match_their_twins() {
    for_random(32, layer(), gpu());
    for_random(12, layer(), &gpu_with(|limits| limits.max_binding_bytes = 4096));
    // Deep enough to be split, which the fused kernels cannot do.
    assert_matches_twin(gpu(), &Product::normalized_and_gated(&[1, 3, 40_000], DType::F16).case());
}

#[test]
fn a_norm_and_a_gate_on_one_row_are_one_dispatch() {
    let nvidia = gpu().with_overrides(|overrides| overrides.capabilities = Some(with_matrix_units()));
    for (sizes, dtype) in
        [([1, 1536, 576], DType::BF16), ([1, 2048, 2048], DType::F16), ([1, 14_336, 4096], DType::Q4K)]
    {
        let trace = Product::normalized_and_gated(&sizes, dtype).case().trace(&nvidia).unwrap();
        assert_eq!(trace.dispatches.len(), 1, "{sizes:?}");
    }
}

#[test]
#[ignore = "slow"]
fn products_are_split_at_the_binding_limit() {
    for_random(16, product(40), &gpu_with(|limits| limits.max_binding_bytes = 2048));
    let gpu = gpu_with(|limits| limits.max_binding_bytes = 16 << 10);
    assert_matches_twin(&gpu, &Product::linear(&[3, 300, 512], DType::Q4_0).case());
    assert_matches_twin(&gpu, &Product::linear(&[1, 2, 40_000], DType::F32).case());
}

#[test]
#[ignore = "slow"]
fn every_format_is_decoded_for_many_rows() {
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_block() || dtype.is_float()) {
        assert_matches_twin(gpu(), &Product::linear(&[21, 35, 512], dtype).case());
    }
}

#[test]
fn wide_layers_keep_their_columns_in_order() {
    for (rows, columns, dtype) in [(1, 160, DType::BF16), (3, 203, DType::Q8_0)] {
        let (bias, residual) = (Input::random(&[columns], DType::F32), Input::random(&[rows, columns], DType::F32));
        let layer = Product::linear(&[rows, columns, 96], dtype);
        assert_matches_twin(gpu(), &Product { bias: Some(bias), residual: Some(residual), ..layer }.case());
    }
}

#[test]
#[ignore = "slow"]
fn large_products_of_odd_sizes_ignore_what_lies_past_their_rows() {
    assert_matches_twin(gpu(), &Product::plain(&[], &[257, 259, 19], DType::F32).case());
    assert_matches_twin(gpu(), &Product::linear(&[256, 257, 18], DType::F16).case());

    // Rows that start on quads and end within one, which NaN fills up.
    let ragged = |rows: usize, columns: usize| {
        let padded = Tensor::full(gpu(), &[rows, columns.next_multiple_of(4)], f32::NAN, DType::F32).unwrap();
        let view = padded.narrow(1, 0, columns).unwrap();
        view.copy_from(&Tensor::full(gpu(), &[1], 1.0, DType::F32).unwrap()).unwrap();
        view
    };
    for rows in [3, 33] {
        for b in [ragged(37, 41), ragged(41, 37).transpose(0, 1).unwrap()] {
            assert_eq!(ragged(rows, 37).matmul(&b).unwrap().to_vec::<f32>().unwrap(), vec![37.0; rows * 41]);
        }
    }
}

#[test]
#[ignore = "slow"]
fn one_row_is_read_in_stretches_of_any_length() {
    for (depth, dtype) in [(2052, DType::F32), (1536, DType::BF16), (2304, DType::Q8_0), (4096, DType::Q4K)] {
        assert_matches_twin(gpu(), &Product::normalized_and_gated(&[1, 1100, depth], dtype).case());
    }
}

#[test]
fn vectors_follow_numpy() {
    let shapes: [[&[usize]; 3]; 4] = [
        [&[5], &[5], &[]],
        [&[5], &[2, 5, 3], &[2, 3]],
        [&[2, 3, 5], &[5], &[2, 3]],
        [&[2, 1, 5], &[2, 5, 1], &[2, 1, 1]],
    ];
    for [a, b, result] in shapes {
        let product = Product::new(Input::random(a, DType::F32), Input::random(b, DType::F32));
        let out = Some(Input::poisoned(result, DType::F32).arranged(Arrangement::Misaligned));
        assert_matches_twin(gpu(), &Product { bias: Some(Input::random(result, DType::F32)), out, ..product }.case());
    }
}

#[test]
fn a_long_depth_is_split_at_the_highest_rank_too() {
    let (a, b) =
        (Input::random(&[2, 1, 2, 1, 1, 33_000], DType::F32), Input::random(&[2, 1, 2, 33_000, 2], DType::F32));
    assert_matches_twin(gpu(), &Product::new(a, b).case());
}

#[test]
fn f32_keeps_its_precision_unless_the_caller_gives_it_up() {
    let nvidia = gpu().with_overrides(|overrides| overrides.capabilities = Some(with_matrix_units()));
    let chosen = |product: Product| product.case().trace(&nvidia).unwrap().chosen()[0];
    let sizes = [2048, 2048, 2048];
    assert_eq!(chosen(Product::plain(&[], &sizes, DType::F32)), "matmul-tiled-128");
    assert_eq!(chosen(Product::plain(&[], &sizes, DType::BF16)), "matmul-tiled-128");
    assert_eq!(chosen(Product::plain(&[], &sizes, DType::F16)), "matmul-units-128");
    assert_eq!(
        chosen(Product { precision: Precision::Mixed, ..Product::linear(&sizes, DType::Q4K) }),
        "matmul-units-128"
    );
}

fn with_matrix_units() -> Capabilities {
    Capabilities {
        family: Family::Nvidia,
        discrete: true,
        subgroups: Some((32, 32)),
        f16: true,
        matrix_tile: Some(16),
        max_workgroup_bytes: 48 << 10,
        ..Capabilities::WEBGPU
    }
}

#[test]
fn a_thousand_shapes_need_at_most_thirty_pipelines() {
    let nvidia = gpu().with_overrides(|overrides| overrides.capabilities = Some(with_matrix_units()));
    for (gpu, dtype) in [gpu(), &nvidia].into_iter().flat_map(|gpu| [(gpu, DType::F32), (gpu, DType::F16)]) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut kernels = HashSet::new();
        for _ in 0..1000 {
            let sizes = [(); 3].map(|()| random.usize(1..=2048));
            let trace = Product::plain(&[], &sizes, dtype).case().trace(gpu).unwrap();
            kernels.extend(trace.dispatches.into_iter().map(|dispatch| dispatch.kernel));
        }
        println!("{dtype} on {:?}: {}", gpu.capabilities().family, kernels.len());
        assert!(kernels.len() <= 30, "{dtype}: {kernels:#?}");
    }
}

#[test]
fn run_into_creates_no_buffer_once_the_pool_is_warm() {
    // A device of its own, since other tests use the shared one's pool.
    let gpu = untuned().build().unwrap();
    let zeros = |shape: &[usize]| Tensor::zeros(&gpu, shape, DType::F32).unwrap();
    let (a, b, out) = (zeros(&[1, 40_000]), zeros(&[40_000, 4]), zeros(&[1, 4]));
    let created_after = |runs| {
        for _ in 0..runs {
            Matmul::new(&a, &b).residual(&out).run_into(&out).unwrap();
        }
        gpu.statistics().buffers_created()
    };
    assert_eq!(created_after(1), created_after(20));
}

#[test]
fn wrong_arguments_are_named() {
    let zeros = |shape: &[usize], dtype| Tensor::zeros(gpu(), shape, dtype).unwrap();
    let (a, b) = (zeros(&[2, 3], DType::F32), zeros(&[3, 4], DType::F32));
    let product = || Matmul::new(&a, &b);
    let refusals = [
        (a.matmul(&a).map(drop), "3 and 2 would both be k"),
        (a.matmul(&zeros(&[], DType::F32)).map(drop), "at least one axis"),
        (zeros(&[2, 2, 3], DType::F32).matmul(&zeros(&[3, 3, 4], DType::F32)).map(drop), "batch axes"),
        (zeros(&[2, 3], DType::I32).matmul(&b).map(drop), "a float dtype on the left"),
        (a.matmul(&zeros(&[3, 4], DType::Bool)).map(drop), "on the right"),
        (product().bias(&zeros(&[3], DType::F32)).run().map(drop), "broadcasts to [2, 4]"),
        (product().gated(&zeros(&[3, 4], DType::F16)).run().map(drop), "f16 [3, 4] for the gated product"),
        (product().rms_norm(&zeros(&[4], DType::F32), 1e-5).run().map(drop), "f32 [4]"),
        (product().rms_norm(&zeros(&[3], DType::F32), -1.0).run().map(drop), "epsilon"),
        (product().output_dtype(DType::Q4_0).run().map(drop), "q4_0 for the result"),
        (product().run_into(&zeros(&[4, 2], DType::F32)), "takes f32 [2, 4]"),
        (product().run_into(&zeros(&[4], DType::F32).broadcast_to(&[2, 4]).unwrap()), "broadcast view"),
    ];
    for (outcome, advice) in refusals {
        let error = outcome.unwrap_err();
        assert!(
            matches!(error, Error::InvalidArgument { operation: "matmul", .. }) && error.to_string().contains(advice),
            "{error}"
        );
    }
}

#[test]
fn a_weight_that_cannot_stand_beside_is_refused() {
    let [a, b, deeper] = [[2, 4], [4, 3], [5, 3]].map(|shape| counting(gpu(), &shape));
    assert_refused(Matmul::new(&a, &b).beside(&deeper).run(), &["[5, 3]", "differ only in the last axis"]);
    assert_refused(Matmul::new(&a, &b).gated(&b).beside(&b).run(), &["beside a gated product"]);
}
