//! Gather, concatenation and tiled transposes on any views.

use DType::{BF16, Bool, F16, F32, I32, Q4_0, Q8_0, U32};
use proptest::prelude::*;
use proptest::sample::select;
use ridgepoint::internal::cases::catalogue::copy::copy_into;
use ridgepoint::internal::cases::catalogue::rearrange::{concat, gather};
use ridgepoint::internal::cases::{Arrangement, Case, Input};
use ridgepoint::internal::reference::rearrange as twin;
use ridgepoint::{DType, Tensor};

use crate::support::{
    arrangement, assert_matches_twin, assert_refused, assert_some_variant_matches_twin, gpu, gpu_binding, seeded, size,
};

const PLAIN: &[DType] = &[F32, F16, BF16, I32, Bool];

fn block_dtype() -> impl Strategy<Value = DType> {
    select(DType::ALL.iter().copied().filter(|dtype| dtype.is_block()).collect::<Vec<_>>())
}

/// Indices that stray a little to both sides of `rows`, or only beyond it if they are unsigned.
fn indices(shape: &[usize], signed: bool, rows: usize) -> Input {
    Input::uniform(shape, if signed { I32 } else { U32 }, -2.0, rows as f64 + 2.0)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn gathers_match_their_twins(
        (rows, row_shape) in (size(70), prop::collection::vec(size(12), 0..=3)),
        index_shape in prop::collection::vec(size(6), 0..=3),
        dtype in select(PLAIN), (stored, listed) in (arrangement(), arrangement()), signed: bool, lowered: bool,
    ) {
        let table = Input::random(&[&[rows], &row_shape[..]].concat(), dtype).arranged(stored);
        let case = gather(table, indices(&index_shape, signed, rows).arranged(listed));
        assert_matches_twin(&gpu_binding(lowered, 2000), &case);
    }

    #[test]
    fn concatenations_match_their_twins(
        shape in prop::collection::vec(size(9), 1..=4),
        parts in prop::collection::vec((size(20), arrangement()), 1..=4),
        dtype in select(PLAIN), axis: usize, lowered: bool, pick: usize,
    ) {
        let axis = axis % shape.len();
        let parts = parts.into_iter().map(|(size, arrangement)| {
            Input::random(&[&shape[..axis], &[size], &shape[axis + 1..]].concat(), dtype).arranged(arrangement)
        });
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &concat(parts.collect(), axis), pick);
    }

    #[test]
    #[ignore = "slow"]
    fn transposes_match_their_twins(
        batch in prop::collection::vec(1..=3usize, 0..=2),
        sides in prop::array::uniform2(size(120).prop_map(|size| size + 16)),
        (from, to) in prop_oneof![select(PLAIN).prop_map(|dtype| (dtype, dtype)), (select(PLAIN), Just(F16))],
        turned in select(&[Arrangement::Transposed, Arrangement::Reversed][..]),
        straight in select(&Arrangement::ALL[..3]), source_is_turned: bool, lowered: bool, pick: usize,
    ) {
        let shape = [&sides[..1], &batch, &sides[1..]].concat();
        let shape = if turned == Arrangement::Reversed { shape } else { [&batch[..], &sides].concat() };
        let (source, destination) = if source_is_turned { (turned, straight) } else { (straight, turned) };
        let (gpu, case) = (gpu_binding(lowered, 20_000), copy_into(Input::random(&shape, from).arranged(source), to, destination));
        prop_assert!(case.trace(&gpu).unwrap().dispatches.iter().all(|step| step.kernel.name() == "copy/transpose"));
        assert_some_variant_matches_twin(&gpu, &case, pick);
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn gathers_from_blocks_match_their_twins(
        dtype in block_dtype(), (rows, blocks, count) in (size(40), size(3), size(9)),
        stored in arrangement(), signed: bool, lowered: bool,
    ) {
        let table = Input::random(&[rows, blocks * dtype.block_values()], dtype).arranged(stored);
        // A binding starts at a whole block, which may lie 256 blocks before the view.
        let gpu = gpu_binding(lowered, 260 * dtype.block_bytes() as u64);
        assert_matches_twin(&gpu, &gather(table, indices(&[count], signed, rows)));
    }
}

#[test]
fn blocks_are_concatenated_whole() {
    for dtype in DType::ALL.iter().copied().filter(|dtype| dtype.is_block()) {
        let bytes =
            |blocks: &[u8]| blocks.iter().flat_map(|&block| vec![block; dtype.block_bytes()]).collect::<Vec<_>>();
        let two_rows = |blocks: &[u8]| {
            Tensor::from_bytes(gpu(), &[2, blocks.len() / 2 * dtype.block_values()], dtype, &bytes(blocks)).unwrap()
        };
        let (narrow, wide) = (two_rows(&[1, 2]), two_rows(&[3, 4, 5, 6]));
        let joined = |parts: &[&Tensor], axis| Tensor::concat(parts, axis).unwrap().to_bytes().unwrap();
        assert_eq!(joined(&[&narrow, &wide], 1), bytes(&[1, 3, 4, 2, 5, 6]), "{dtype}");
        assert_eq!(joined(&[&narrow, &narrow], 0), bytes(&[1, 2, 1, 2]), "{dtype}");
    }
}

#[test]
fn a_gather_of_many_rows_takes_a_transposed_table() {
    let table = Input::random(&[20, 24], F32).arranged(Arrangement::Transposed);
    assert_matches_twin(gpu(), &gather(table, indices(&[50], true, 20)));
}

#[test]
fn a_gather_takes_columns_of_blocks_and_broadcast_tables() {
    let inputs = [Input::random(&[5, 64], Q4_0), indices(&[9], true, 64)];
    let columns = |x: &[Tensor]| x[0].transpose(0, 1)?.gather(&x[1]);
    assert_matches_twin(gpu(), &Case::new("columns", inputs, columns, |x| twin::gather(&x[0].transpose(0, 1), &x[1])));

    let row = Tensor::from_slice(gpu(), &[2], &[7u32, 8]).unwrap();
    let picks = Tensor::from_slice(gpu(), &[2], &[999_999u32, 1_000_000]).unwrap();
    let gathered = row.broadcast_to(&[1_000_000, 2]).unwrap().gather(&picks).unwrap();
    assert_eq!(gathered.to_vec::<u32>().unwrap(), [7, 8, 0, 0]);
}

#[test]
fn a_gather_costs_only_the_rows_it_reads() {
    let case = gather(Input::random(&[50_000, 64], Q8_0), indices(&[2], false, 50_000));
    assert_eq!(case.trace(gpu()).unwrap().cost.bytes(), 2.0 * (4.0 + 68.0 + 256.0));
}

#[test]
fn wrong_arguments_are_refused_by_name() {
    let of = |shape: &[usize], dtype| Tensor::zeros(gpu(), shape, dtype).unwrap();
    let (table, picks) = (of(&[2, 3], F32), of(&[4], U32));
    assert_refused(table.gather(&table), &["gather", "u32 or i32"]);
    assert_refused(of(&[], F32).gather(&picks), &["gather", "first axis"]);
    assert_refused(table.gather(&of(&[1; 6], U32)), &["gather", "at most 6 axes"]);

    assert_refused(Tensor::concat(&[], 0), &["concat", "at least one"]);
    assert_refused(Tensor::concat(&[&table], 2), &["concat", "axis 2"]);
    for other in [of(&[2, 4], F32), of(&[2, 3], F16), of(&[2], F32), of(&[2, 3, 1], F32)] {
        assert_refused(Tensor::concat(&[&table, &other], 0), &["concat", &other.to_string()]);
    }
    let across_blocks = of(&[32, 32], Q8_0).transpose(0, 1).unwrap();
    assert_refused(Tensor::concat(&[&across_blocks], 0), &["concat", "last axis"]);
}
