//! What the kernels for GPUs must keep to, whatever adapter is at hand.

use std::collections::HashSet;

use ridgepoint::internal::cases::catalogue::attention::Setup;
use ridgepoint::internal::cases::catalogue::{self, cache, experts, matmul::Product};
use ridgepoint::internal::cases::{Case, Input, PRESETS, runs};
use ridgepoint::{DType, Gpu};
use simulator::{Counts, Options, Simulator, count};

fn planning_for(name: &str) -> Gpu {
    PRESETS.iter().find(|preset| preset.name == name).unwrap().handle(&Gpu::without_device().unwrap())
}

fn block_formats() -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(|dtype| dtype.is_block())
}

/// The counts of each dispatch of a case's plan for NVIDIA.
fn counts_of(case: &Case) -> Vec<Counts> {
    let dispatches = case.trace(&planning_for("NVIDIA")).unwrap().dispatches;
    dispatches.iter().map(|dispatch| count(dispatch, Options::new(32)).unwrap()).collect()
}

/// The bytes of weights that a product's lanes load, and the distinct ones among them, as multiples of those of `weights`
/// values.
fn loads(product: Product, weights: usize) -> [f64; 2] {
    let bytes = weights / product.b.dtype().block_values() * product.b.dtype().block_bytes();
    let traffic = counts_of(&product.case()).into_iter().flat_map(|counts| counts.traffic);
    let of_weights = traffic.filter(|it| it.name == "b_data");
    let totals = of_weights.fold([0; 2], |[loaded, used], it| [loaded + it.loaded_bytes, used + it.used_bytes]);
    totals.map(|total| total as f64 / bytes as f64)
}

#[test]
fn every_matmul_kernel_takes_every_format() {
    for dtype in block_formats() {
        let mut shaders = HashSet::new();
        for rows in [1, 7, 40] {
            let case = Product::linear(&[rows, 35, 512], dtype).fast().case();
            for run in runs(&planning_for("NVIDIA"), &case).unwrap() {
                if run.trace.dispatches.iter().filter(|it| shaders.insert((it.kernel.name(), rows))).count() > 0 {
                    let outcome = case.verify(&Simulator::behind(&run.gpu, Options::new(32)));
                    outcome.unwrap_or_else(|error| panic!("{} {:?}: {error}", case.name, run.variant));
                }
            }
        }
        let integer_dots = (dtype != DType::Sparse24).then_some("matmul/integer_dots");
        for shader in ["matmul/gemv", "matmul/tiled", "matmul/matrix_units"].into_iter().chain(integer_dots) {
            assert!(shaders.iter().any(|&(name, _)| name == shader), "{dtype} never reached {shader}");
        }
    }
}

#[test]
fn fxcs_short_spans_take_every_format() {
    let gpu = planning_for("NVIDIA, DX12 with FXC");
    for (dtype, rows) in block_formats().flat_map(|dtype| [(dtype, 2), (dtype, 7)]) {
        let case = Product::linear(&[rows, 35, 768], dtype).case();
        assert!(case.trace(&gpu).unwrap().dispatches[0].kernel.to_string().contains("SHORT_SPANS"), "{}", case.name);
        case.verify(&Simulator::behind(&gpu, Options::new(32)))
            .unwrap_or_else(|error| panic!("{}: {error}", case.name));
    }
}

/// `--nocapture` prints the figures of this test and the next four.
#[test]
fn one_row_loads_little_more_than_its_weights() {
    for dtype in block_formats() {
        let [loads, _] = loads(Product::linear(&[1, 256, 4096], dtype), 256 * 4096);
        println!("{dtype}: {loads:.2}");
        assert!(loads <= 1.5, "{dtype}");
    }
}

#[test]
fn a_sparse_row_loads_little_over_half_of_a_dense_ones_bytes() {
    let loaded = |dtype| {
        let counts = counts_of(&Product::linear(&[1, 4096, 4096], dtype).case());
        counts.iter().map(|counts| counts.total(|traffic| traffic.loaded_bytes)).sum::<u64>() as f64
    };
    let share = loaded(DType::Sparse24) / loaded(DType::F16);
    println!("2:4 over f16, with the activations: {share:.3}");
    assert!(share <= 0.6);
}

#[test]
fn a_convolution_issues_little_more_than_the_matmul_of_its_size() {
    let issued =
        |name| counts_of(&catalogue::parse(name).unwrap()).iter().map(|it| it.issued_lanes).sum::<u64>() as f64;
    let ratio = issued("conv:1x128x64x24x3") / issued("matmul:64x576x1152");
    println!("3 x 3 convolution over matmul: {ratio:.2}");
    assert!(ratio <= 1.3);
}

#[test]
fn one_token_loads_only_its_experts() {
    let (n, k) = (64, 2048);
    for dtype in [DType::F16, DType::Q8_0, DType::Q4K] {
        let [loaded, distinct] = loads(experts::mixture(&[1, 8, 128, n, k], dtype), 8 * n * k);
        let [by_one_weight, _] = loads(Product::linear(&[1, 8 * n, k], dtype), 8 * n * k);
        // The counts are taken on zeros, so that every slot names the same expert.
        let distinct = 8.0 * distinct;
        println!("8 of 128 experts in {dtype}: {distinct:.2} distinct, and {loaded:.2} with what neighbours share");
        assert!(distinct <= 1.1 && loaded <= by_one_weight, "{dtype}");
    }
}

#[test]
fn pages_add_few_lines_to_decoding() {
    let lines = |setup: Setup| {
        // The counts are taken on zeros, which as lengths would hide every key.
        let counts = counts_of(&Setup { cache_lengths: None, ..setup }.case());
        counts.iter().map(|counts| counts.total(|traffic| traffic.lines)).sum::<u64>() as f64
    };
    for (page_length, dtype) in [(16, DType::F16), (256, DType::F16), (16, DType::Q8_0)] {
        let (paged, whole) = (cache::paged([1, 8, 2, 1, 2048, 128], page_length, dtype), [1, 2, 2048, 128]);
        let dense =
            Setup { pages: None, k: Input::random(&whole, dtype), v: Input::random(&whole, dtype), ..paged.clone() };
        let ratio = lines(paged) / lines(dense);
        println!("pages of {page_length} in {dtype}: {ratio:.3}");
        assert!(ratio < 1.1, "{page_length} {dtype}");
    }
}
