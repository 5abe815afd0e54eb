//! Cases for matmul.

use super::Recipe;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::matmul::{Options, matmul};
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

    /// [`linear`](Self::linear) as the first half of a Llama model's feed-forward layer.
    pub fn normalized_and_gated(sizes: &[usize], dtype: DType) -> Self {
        let (layer, norm) = (Self::linear(sizes, dtype), Some(Input::random(&sizes[2..], DType::F32)));
        Self { norm, gated: Some(layer.b.clone()), activation: Some(Activation::Silu), ..layer }
    }

    pub fn case(self) -> Case {
        let Self { a, b, b_transposed, norm, gated, alpha, bias, activation, residual, precision, out } = self;
        let name = format!(
            "matmul {} {:?} by {} {:?}{}{}{}",
            a.dtype(),
            a.shape(),
            b.dtype(),
            b.shape(),
            if b_transposed { " transposed" } else { "" },
            if norm.is_some() { ", normalised" } else { "" },
            if gated.is_some() { ", gated" } else { "" },
        );
        let depth = a.shape().last().copied().unwrap_or(0);
        // Rounding to f16 adds an error of up to 2^-11 to each factor.
        let rounds_to_f16 = precision == Precision::Mixed || (a.dtype() != DType::F32 && b.dtype().is_block());
        let tolerance =
            Tolerance::for_sum(depth).absolute + if rounds_to_f16 { 1e-3 * (depth as f64).sqrt() } else { 0.0 };
        // A norm enlarges the values, and each of two products multiplies the other's error.
        let growth =
            norm.as_ref().map_or(1.0, |_| 2.0) * gated.as_ref().map_or(1.0, |_| 2.0 * (depth as f64).sqrt().max(1.0));

        let mut inputs = vec![a, b];
        let [norm, gated, bias, residual, out] = [norm, gated, bias, residual, out].map(|input| {
            inputs.push(input?);
            Some(inputs.len() - 1)
        });
        let operation = move |x: &[Tensor]| {
            let last = x[1].rank().saturating_sub(1);
            let passed =
                |weight: &Tensor| if b_transposed { weight.transpose(last - 1, last) } else { Ok(weight.clone()) };
            let mut product = Matmul::new(&x[0], &passed(&x[1])?).alpha(alpha).precision(precision);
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
            vec![matmul(
                &x[0],
                &x[1],
                b_transposed,
                Options { norm, alpha: alpha.into(), bias, activation, gated, residual },
            )]
        })
        .within(Tolerance::absolute(tolerance * growth * f64::from(alpha.abs().max(1.0))))
    }
}

pub(super) fn checks() -> Vec<Case> {
    [shapes(), layers(), formats(), known_results()].concat()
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
        // The norm's squares overflow.
        Product { a: Input::uniform(&[1, 256], DType::F32, -1e25, 1e25), ..layer(&[1, 36, 256], DType::F32) },
    ]
    .map(Product::case)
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
    products.push(Product { precision: Precision::Mixed, ..Product::linear(&[70, 67, 512], DType::Q4K) });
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
