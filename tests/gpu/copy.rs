//! Copies and casts between any views.

use proptest::prelude::*;
use ridgepoint::DType;
use ridgepoint::internal::cases::Input;
use ridgepoint::internal::cases::catalogue::copy::copy_into;

use crate::support::{arrangement, assert_some_variant_matches_twin, gpu, gpu_with, seeded, size};

fn plain_dtype() -> impl Strategy<Value = DType> {
    prop::sample::select(DType::ALL.iter().copied().filter(|dtype| !dtype.is_block()).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    #[ignore = "slow"]
    fn casts_match_their_twins(
        shape in prop::collection::vec(size(7), 0..=6),
        (from, to) in (plain_dtype(), plain_dtype()),
        (source, destination) in (arrangement(), arrangement()),
        pick: usize,
    ) {
        let case = copy_into(Input::random(&shape, from).arranged(source), to, destination);
        assert_some_variant_matches_twin(gpu(), &case, pick);
    }

    #[test]
    fn copies_are_split_at_the_binding_limit(
        shape in prop::collection::vec(size(40), 1..=3),
        dtype in plain_dtype(),
        (source, destination) in (arrangement(), arrangement()),
        pick: usize,
    ) {
        let case = copy_into(Input::random(&shape, dtype).arranged(source), dtype, destination);
        assert_some_variant_matches_twin(&gpu_with(|limits| limits.max_binding_bytes = 1000), &case, pick);
    }
}
