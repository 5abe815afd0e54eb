//! Cases for matmul.

use super::Recipe;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::matmul::{Options, experts, matmul};
use crate::{Activation, DType, Matmul, Precision, Tensor};

pub(super) const RECIPES: &[Recipe] = &[
    Recipe {
        operation: "matmul",
        sizes: &["M", "N", "K"],
        usual: &["1024x1024x1024", "1000x1001x999", "1024x1024x1024:f16"],
        build: |sizes, dtype| Product::plain(&[], sizes, dtype).case(),
    },
    Recipe {
        operation: "linear",
        sizes: &["M", "N", "K"],
        usual: &["512x1536x576", "1x4096x4096", "1x4096x4096:f16", "1x4096x4096:q4_0", "16x4096x4096:q4_0"],
        build: |sizes, dtype| Product::linear(sizes, dtype).case(),
    },
    Recipe {
        operation: "normed",
        sizes: &["M", "N", "K"],
        usual: &[],
        build: |sizes, dtype| Product::normalized(sizes, dtype).case(),
    },
    Recipe {
        operation: "gated",
        sizes: &["M", "N", "K"],
        usual: &["1x4096x2048:q4_k"],
        build: |sizes, dtype| Product::normalized_and_gated(sizes, dtype).case(),
    },
    Recipe {
        operation: "fast",
        sizes: &["M", "N", "K"],
        usual: &["512x1536x1024:q4_k"],
        build: |sizes, dtype| Product::linear(sizes, dtype).fast().case(),
    },
    Recipe {
        operation: "fast_normed",
        sizes: &["M", "N", "K"],
        usual: &[],
        build: |sizes, dtype| Product::normalized(sizes, dtype).fast().case(),
    },
    Recipe {
        operation: "fast_gated",
        sizes: &["M", "N", "K"],
        usual: &[],
        build: |sizes, dtype| Product::normalized_and_gated(sizes, dtype).fast().case(),
    },
    Recipe {
        operation: "mixed",
        sizes: &["M", "N", "K"],
        usual: &["512x1536x576:q4_0"],
        build: |sizes, dtype| Product { precision: Precision::Mixed, ..Product::linear(sizes, dtype) }.case(),
    },
    Recipe {
        operation: "batched",
        sizes: &["BATCHES", "M", "N", "K"],
        usual: &["4096x8x8x8"],
        build: |sizes, dtype| Product::plain(&sizes[..1], &sizes[1..], dtype).case(),
    },
];

const EPSILON: f32 = 0.01;

/// A call of [`Matmul`].
#[derive(Clone, Debug)]
pub struct Product {
    pub a: Input,
    pub b: Input,
    /// Whether `b` is passed with its last two axes swapped, as a layer's weight is.
    pub b_transposed: bool,
    /// More weights beside `b`, which are passed as it is.
    pub neighbours: Vec<Input>,
    /// With these, the weights are stacks of experts, which are passed transposed.
    pub expert_ids: Option<Input>,
    /// The weight of an RMS norm of `a`.
    pub norm: Option<Input>,
    /// The second weight of a gated product, which is passed as `b` is.
    pub gated: Option<Input>,
    pub alpha: f32,
    pub bias: Option<Input>,
    pub activation: Option<Activation>,
    pub residual: Option<Input>,
    pub precision: Precision,
    /// A poisoned destination for `run_into`.
    pub out: Option<Input>,
}

impl Product {
    pub fn new(a: Input, b: Input) -> Self {
        let precision = Precision::Full;
        Self {
            a,
            b,
            b_transposed: false,
            neighbours: Vec::new(),
            expert_ids: None,
            norm: None,
            gated: None,
            alpha: 1.0,
            bias: None,
            activation: None,
            residual: None,
            precision,
            out: None,
        }
    }

    /// `[.., M, K] @ [.., K, N]`, both of `dtype` unless only `b` can be.
    pub fn plain(batch: &[usize], sizes: &[usize], dtype: DType) -> Self {
        let a =
            Input::random(&[batch, &[sizes[0], sizes[2]]].concat(), if dtype.is_block() { DType::F32 } else { dtype });
        Self::new(a, Input::random(&[batch, &[sizes[2], sizes[1]]].concat(), dtype))
    }

    /// f32 `[M, K]` times a weight `[N, K]` of `dtype`.
    pub fn linear(sizes: &[usize], dtype: DType) -> Self {
        let (x, weight) =
            (Input::random(&[sizes[0], sizes[2]], DType::F32), Input::random(&[sizes[1], sizes[2]], dtype));
        Self { b_transposed: true, ..Self::new(x, weight) }
    }

    /// [`linear`](Self::linear) after an RMS norm.
    pub fn normalized(sizes: &[usize], dtype: DType) -> Self {
        Self { norm: Some(Input::random(&sizes[2..], DType::F32)), ..Self::linear(sizes, dtype) }
    }

    /// [`linear`](Self::linear) as the first half of a Llama model's feed-forward layer.
    pub fn normalized_and_gated(sizes: &[usize], dtype: DType) -> Self {
        let layer = Self::normalized(sizes, dtype);
        Self { gated: Some(layer.b.clone()), activation: Some(Activation::Silu), ..layer }
    }

    /// Under [`Precision::Fast`], on activations that rounding to bytes leaves alone: in each chunk of 32 they are whole
    /// multiples of a 127th of the largest, after the norm's weight too. One twin then holds every route to f16's error.
    pub fn fast(self) -> Self {
        let depth = self.a.shape().last().copied().unwrap_or(1);
        let draw = |number: usize| fastrand::Rng::with_seed(number as u64);
        let size_of_chunk = move |index: usize| 0.25 + 0.75 * draw(!(index / 32)).f64();
        let a = Input::from_fn(self.a.shape(), self.a.dtype(), move |index| {
            let code = if index % depth % 32 == index / depth % 32 { -127 } else { draw(index).i8(-127..) };
            f64::from(code) / 127.0 * size_of_chunk(index - index % depth % 32)
        });
        let weight = move |index: usize| size_of_chunk(index) * if draw(index).bool() { 1.0 } else { -1.0 };
        let norm = self.norm.as_ref().map(|norm| Input::from_fn(norm.shape(), norm.dtype(), weight));
        Self { a, norm, precision: Precision::Fast, ..self }
    }

    pub fn case(self) -> Case {
        let Self {
            a,
            b,
            b_transposed,
            neighbours,
            expert_ids,
            norm,
            gated,
            alpha,
            bias,
            activation,
            residual,
            precision,
            out,
        } = self;
        let name = format!(
            "matmul {} {:?} by {} {:?}{}{}{}{}{}{}",
            a.dtype(),
            a.shape(),
            b.dtype(),
            b.shape(),
            if b_transposed { " transposed" } else { "" },
            if expert_ids.is_some() { ", experts" } else { "" },
            if norm.is_some() { ", normalised" } else { "" },
            if gated.is_some() { ", gated" } else { "" },
            String::from_iter(neighbours.iter().map(|other| format!(", beside {}", other.dtype()))),
            if precision == Precision::Fast { ", fast" } else { "" },
        );
        let depth = a.shape().last().copied().unwrap_or(0);
        // Rounding to f16 adds an error of up to 2^-11 to each factor.
        let rounds_to_f16 = precision != Precision::Full || (a.dtype() != DType::F32 && b.dtype().is_block());
        let tolerance =
            Tolerance::for_sum(depth).absolute + if rounds_to_f16 { 1e-3 * (depth as f64).sqrt() } else { 0.0 };
        // A norm enlarges the values, and each of two products multiplies the other's error.
        let growth =
            norm.as_ref().map_or(1.0, |_| 2.0) * gated.as_ref().map_or(1.0, |_| 2.0 * (depth as f64).sqrt().max(1.0));

        let (mut inputs, beside) = (vec![a, b], 2..2 + neighbours.len());
        inputs.extend(neighbours);
        let twins_beside = beside.clone();
        let [ids, norm, gated, bias, residual, out] = [expert_ids, norm, gated, bias, residual, out].map(|input| {
            inputs.push(input?);
            Some(inputs.len() - 1)
        });
        let operation = move |x: &[Tensor]| {
            let last = x[1].rank().saturating_sub(1);
            let passed =
                |weight: &Tensor| if b_transposed { weight.transpose(last - 1, last) } else { Ok(weight.clone()) };
            let mut product = Matmul::new(&x[0], &passed(&x[1])?).alpha(alpha).precision(precision);
            for weight in &x[beside.clone()] {
                product = product.beside(&passed(weight)?);
            }
            product = ids.iter().fold(product, |product, &ids| product.experts(&x[ids]));
            product = norm.iter().fold(product, |product, &norm| product.rms_norm(&x[norm], EPSILON));
            if let Some(gated) = gated {
                product = product.gated(&passed(&x[gated])?);
            }
            product = bias.iter().fold(product, |product, &bias| product.bias(&x[bias]));
            product = activation.into_iter().fold(product, Matmul::activation);
            product = residual.iter().fold(product, |product, &residual| product.residual(&x[residual]));
            Ok(vec![out.map_or_else(|| product.run(), |out| product.run_into(&x[out]).map(|()| x[out].clone()))?])
        };
        Case::with_outputs(name, inputs, operation, move |x| {
            let [norm, gated, bias, residual] = [norm, gated, bias, residual].map(|input| Some(&x[input?]));
            let norm = norm.map(|weight| (weight, EPSILON.into()));
            let beside = &x[twins_beside.clone()];
            let options = Options { beside, norm, alpha: alpha.into(), bias, activation, gated, residual };
            vec![match ids {
                Some(ids) => experts(&x[0], &x[1], &x[ids], options),
                None => matmul(&x[0], &x[1], b_transposed, options),
            }]
        })
        .within(Tolerance::absolute(tolerance * growth * f64::from(alpha.abs().max(1.0))))
    }
}

pub(super) fn checks() -> Vec<Case> {
    [shapes(), layers(), fast(), formats(), known_results()].concat()
}

/// Each kernel with both ways of storing each operand, with and without quads, and with the whole epilogue.
fn shapes() -> Vec<Case> {
    use Arrangement::{Misaligned, Padded, Transposed};
    use DType::{BF16, F16, F32};
    let fused = |sizes: [usize; 3]| Product {
        alpha: 0.5,
        bias: Some(Input::random(&[sizes[1]], F32)),
        activation: Some(Activation::Gelu),
        residual: Some(Input::random(&sizes[..2], BF16)),
        out: Some(Input::poisoned(&sizes[..2], F16).arranged(Misaligned)),
        ..Product::linear(&sizes, F32)
    };
    let transposed_a = Input::random(&[2, 1, 60, 37], F16).arranged(Transposed);
    [
        Product::plain(&[], &[132, 136, 40], F32),
        Product::plain(&[], &[132, 136, 40], F16),
        Product::new(transposed_a, Input::random(&[3, 37, 72], F16).arranged(Padded)),
        Product { precision: Precision::Mixed, ..fused([13, 131, 67]) },
        Product::plain(&[], &[3, 260, 36], F32),
        Product::linear(&[1, 37, 260], F32),
        Product::new(Input::random(&[70, 33], F32), Input::random(&[33], F32)),
        // The depth is split, with a short last part.
        fused([2, 5, 4099]),
    ]
    .map(Product::case)
    .into()
}

/// The norm and the gate: in one kernel with and without quads, on blocks, and as steps of their own.
fn layers() -> Vec<Case> {
    let residual = |sizes: &[usize]| Some(Input::random(&sizes[..2], DType::F32));
    let layer =
        |sizes: &[usize], dtype| Product { residual: residual(sizes), ..Product::normalized_and_gated(sizes, dtype) };
    [
        layer(&[1, 150, 80], DType::BF16),
        Product { bias: Some(Input::random(&[37], DType::F32)), alpha: 0.5, ..layer(&[1, 37, 71], DType::F32) },
        layer(&[1, 35, 512], DType::Q4_0),
        Product { gated: None, ..layer(&[1, 40, 64], DType::F16) },
        layer(&[3, 260, 36], DType::F32),
        layer(&[7, 21, 512], DType::Q4K),
        layer(&[19, 40, 36], DType::F32),
        Product {
            neighbours: vec![Input::random(&[32, 512], DType::F16), Input::random(&[19, 512], DType::Q6K)],
            bias: Some(Input::random(&[115], DType::F32)),
            ..Product::normalized(&[1, 64, 512], DType::Q4K)
        },
        // The norm's squares overflow.
        Product { a: Input::uniform(&[1, 256], DType::F32, -1e25, 1e25), ..layer(&[1, 36, 256], DType::F32) },
    ]
    .map(Product::case)
    .into()
}

/// Each route of `Fast`: with the whole layer, with each kind of scale and offset, and on activations beyond f16.
fn fast() -> Vec<Case> {
    use DType::{BF16, F32, Q4_0, Q4K, Q6K, Q8_0};
    let residual = Some(Input::random(&[70, 68], F32));
    let scaled = |product: Product, factor: f64| Product {
        norm: Some(Input::constant(&product.a.shape()[1..], F32, factor)),
        alpha: (1.0 / factor) as f32,
        ..product
    };
    let beside =
        Product { neighbours: vec![Input::random(&[9, 256], Q6K)], ..Product::normalized(&[13, 35, 256], Q8_0) };
    [
        Product { residual, ..Product::normalized_and_gated(&[70, 68, 256], Q4K) }.fast().case(),
        beside.fast().case(),
        Product::linear(&[21, 35, 70], BF16).fast().case(),
        scaled(Product::linear(&[21, 36, 96], Q4_0).fast(), 1e20).case(),
    ]
    .into()
}

/// Each format of weight.
fn formats() -> Vec<Case> {
    let mut products = Vec::new();
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_block() || dtype.is_float() && **dtype != DType::F32) {
        let b = Input::random(&[35, 768], dtype).arranged(Arrangement::Padded);
        products.push(Product { b, ..Product::linear(&[1, 35, 768], dtype) });
    }
    // The other kernels take a format through the same decoder, so a few stand for all.
    products.push(Product { precision: Precision::Mixed, ..Product::linear(&[70, 131, 256], DType::Q4K) });
    products.push(Product::linear(&[21, 35, 512], DType::Q6K));
    products.push(Product::linear(&[21, 35, 64], DType::F8E4M3));
    products.push(Product::linear(&[7, 35, 96], DType::Q4_0));
    // Blocks that run along the columns.
    products.push(Product::plain(&[], &[3, 64, 21], DType::Q8_0));
    products.into_iter().map(Product::case).collect()
}

/// Inputs that other libraries got wrong.
fn known_results() -> Vec<Case> {
    use DType::{F16, F32};
    let ones = |a: &[usize], b: &[usize], dtype| {
        Product::new(Input::constant(a, dtype, 1.0), Input::constant(b, dtype, 1.0)).case()
    };
    let cancelling = Input::from_fn(&[4096], F16, |k| if k < 2048 { 16.0 } else { -16.0 });
    let identity = Input::from_fn(&[64, 64], F16, |i| f64::from(i % 65 == 0));
    let with_infinity = |shape: &[usize]| Input::from_fn(shape, F32, |i| if i == 18 { f64::INFINITY } else { 1.0 });
    [
        ones(&[65_537, 2, 2], &[65_537, 2, 2], F32).giving(&[2.0]),
        ones(&[0, 4], &[4, 3], F32),
        ones(&[2, 0], &[0, 3], F32).giving(&[0.0]),
        ones(&[17, 19], &[19, 23], F32).giving(&[19.0]),
        ones(&[1, 131_072], &[131_072, 1], F32).giving(&[131_072.0]),
        ones(&[382, 10], &[10, 3], F16).giving(&[10.0]),
        ones(&[382, 3], &[3, 10], F16).giving(&[3.0]),
        Product::new(Input::constant(&[4096], F16, 16.0), cancelling).case().giving(&[0.0]),
        Product::new(identity, Input::random(&[64, 64], F16)).case(),
        // The zeros that pad the depth must not meet a repeated infinity.
        Product::new(with_infinity(&[17, 19]), with_infinity(&[19, 23])).case().testing_fast_math(),
    ]
    .map(|case| case.within(Tolerance::EXACT))
    .into()
}
