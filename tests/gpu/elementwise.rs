//! Elementwise operations on any views.

use DType::{BF16, Bool, F8E4M3, F16, F32, I32, Q8_0, U32};
use proptest::prelude::*;
use proptest::sample::select;
use ridgepoint::internal::cases::catalogue::elementwise as cases;
use ridgepoint::internal::cases::{Arrangement, Input};
use ridgepoint::{Activation, DType, Tensor, f16};

use crate::support::{
    arrangement, assert_matches_twin, assert_refused, assert_some_variant_matches_twin, gpu, gpu_binding, seeded, size,
};

const FLOATS: &[DType] = &[F32, F16, BF16, F8E4M3];
const NUMBERS: &[DType] = &[F32, F16, BF16, I32];

/// A shape and an arrangement for each operand.
type Views<const N: usize> = [(Vec<usize>, Arrangement); N];

/// Views that broadcast together: each may lack leading axes, and have size 1 on others.
fn views<const N: usize>() -> impl Strategy<Value = Views<N>> {
    let long_rows = (1..=3usize, 512..5000usize).prop_map(|(rows, columns)| vec![rows, columns]);
    let shape = prop_oneof![3 => prop::collection::vec(size(6), 0..=6), 1 => long_rows];
    let view =
        (prop_oneof![Just(0usize), 0..=6usize], prop::array::uniform6(prop::bool::weighted(0.15)), arrangement());
    (shape, prop::array::uniform::<_, N>(view)).prop_map(|(shape, views)| {
        views.map(|(dropped, repeated, arrangement)| {
            let sizes = shape.iter().zip(repeated).map(|(&size, repeated)| if repeated { 1 } else { size });
            (sizes.skip(dropped).collect(), arrangement)
        })
    })
}

fn input((shape, arrangement): &(Vec<usize>, Arrangement), dtype: DType, low: f64, high: f64) -> Input {
    Input::uniform(shape, dtype, low, high).arranged(*arrangement)
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    #[ignore = "slow"]
    fn functions_match_their_twins(
        function in select([&cases::SIGNED_FUNCTIONS[..], &cases::FLOAT_FUNCTIONS].concat()),
        [x] in views(), dtype in select(&FLOATS[..3]), lowered: bool, pick: usize,
    ) {
        let case = cases::unary(&function, input(&x, dtype, -4.0, 8.0));
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }

    #[test]
    #[ignore = "slow"]
    fn arithmetic_matches_its_twins(
        operation in select([&cases::ARITHMETIC[..], &cases::EXTREMES].concat()),
        [a, b] in views(), dtype in select(NUMBERS), lowered: bool, pick: usize,
    ) {
        let case = cases::binary(&operation, input(&a, dtype, -9.0, 9.0), input(&b, dtype, 1.0, 5.0));
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }

    #[test]
    #[ignore = "slow"]
    fn comparisons_match_their_twins(
        operation in select(&cases::COMPARISONS[..]),
        [a, b] in views(), dtype in select(&[F32, F8E4M3, U32, I32, Bool][..]), lowered: bool, pick: usize,
    ) {
        let case = cases::binary(&operation, input(&a, dtype, -2.0, 3.0), input(&b, dtype, -2.0, 3.0));
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn scalars_match_their_twins(
        operation in select(&cases::SCALAR_ARITHMETIC[..]),
        [x] in views(), dtype in select(NUMBERS), scalar in select(&[-7.0f32, 3.0][..]), pick: usize,
    ) {
        let x = input(&x, dtype, -9.0, 9.0);
        assert_some_variant_matches_twin(gpu(), &cases::with_scalar(&operation, x.clone(), scalar), pick);
        assert_some_variant_matches_twin(gpu(), &cases::clamp(x, scalar, 5.0), pick);
    }

    #[test]
    fn powers_match_their_twins([a, b] in views(), dtype in select(&FLOATS[..3]), pick: usize) {
        let case = cases::binary(&cases::POW, input(&a, dtype, -1.0, 4.0), input(&b, dtype, -2.0, 5.0));
        assert_some_variant_matches_twin(gpu(), &case, pick);
    }

    #[test]
    fn gates_match_their_twins(
        activation in select(Activation::ALL),
        [gate, values] in views(), dtype in select(FLOATS), lowered: bool, pick: usize,
    ) {
        let case = cases::gated(activation, input(&gate, dtype, -8.0, 8.0), input(&values, dtype, -1.0, 1.0));
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }

    #[test]
    fn selections_match_their_twins(
        [condition, a, b] in views(), dtype in select(&[F32, BF16, I32, Bool][..]), lowered: bool, pick: usize,
    ) {
        let [a, b] = [a, b].map(|view| input(&view, dtype, -2.0, 3.0));
        let case = cases::select(input(&condition, Bool, 0.0, 2.0), a, b);
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }
}

#[test]
fn integers_keep_every_bit() {
    let signed = Input::list(I32, &[i32::MIN + 1, -16_777_217, 0, i32::MAX].map(f64::from));
    cases::SIGNED_FUNCTIONS
        .iter()
        .for_each(|function| assert_matches_twin(gpu(), &cases::unary(function, signed.clone())));
    assert_matches_twin(gpu(), &cases::clamp(signed, f32::NEG_INFINITY, f32::INFINITY));

    let unsigned = Tensor::from_slice(gpu(), &[2], &[16_777_216, u32::MAX]).unwrap();
    assert_eq!(unsigned.add_scalar(1.0).unwrap().to_vec::<u32>().unwrap(), [16_777_217, 0]);
    assert_eq!(unsigned.div_scalar(0.0).unwrap().to_vec::<u32>().unwrap(), [16_777_216, u32::MAX]);
}

#[test]
fn a_scalar_is_not_rounded_to_the_tensors_dtype() {
    let small = Tensor::full(gpu(), &[3], 0.25, F16).unwrap();
    assert_eq!(small.mul_scalar(131_072.0).unwrap().to_vec::<f16>().unwrap(), [f16::from_f32(32_768.0); 3]);
}

#[test]
fn more_workgroups_than_a_grid_holds_all_run() {
    let one_quad_each = gpu().with_overrides(|overrides| overrides.variant = Some("map-128x1"));
    let zeros = Tensor::zeros(&one_quad_each, &[65_535 * 512 + 1], F8E4M3).unwrap();
    let one = 0x38;
    assert!(zeros.add_scalar(1.0).unwrap().to_bytes().unwrap().iter().all(|&byte| byte == one));
}

#[test]
fn wrong_arguments_are_refused_by_name() {
    let of = |shape: &[usize], dtype| Tensor::zeros(gpu(), shape, dtype).unwrap();
    let (floats, integers, flags, blocks) = (of(&[2, 3], F32), of(&[2, 3], U32), of(&[3], Bool), of(&[32], Q8_0));
    assert_refused(floats.minimum(&of(&[2], F32)), &["minimum", "[2, 3]", "[2]", "broadcast"]);
    assert_refused(floats.less(&integers), &["less", "u32", "one dtype"]);
    assert_refused(blocks.equal(&blocks), &["equal", "q8_0"]);
    assert_refused(integers.exp(), &["exp", "float"]);
    assert_refused(integers.neg(), &["neg", "i32"]);
    assert_refused(integers.is_nan(), &["is_nan", "float"]);
    assert_refused(integers.pow(&integers), &["pow", "float"]);
    assert_refused(integers.pow_scalar(2.0), &["pow_scalar", "float"]);
    assert_refused(integers.gated(Activation::Silu, &integers), &["gated", "float"]);
    assert_refused(flags.add_scalar(1.0), &["add_scalar", "bool"]);
    for scalar in [0.5, -1.0, 4_294_967_296.0, f32::NAN, f32::INFINITY] {
        assert_refused(integers.mul_scalar(scalar), &["mul_scalar", "whole number"]);
    }
    assert_refused(integers.clamp(0.5, 2.0), &["clamp", "whole number"]);
    assert_refused(floats.clamp(2.0, 1.0), &["clamp", "lower first"]);
    assert_refused(floats.clamp(f32::NAN, 1.0), &["clamp", "NaN"]);
    assert_refused(flags.logical_and(&floats), &["logical_and", "bool"]);
    assert_refused(floats.select(&floats, &floats), &["select", "bool"]);
    assert_refused(flags.select(&floats, &integers), &["select", "one dtype"]);
}
