//! Cases for convolution and pooling.

use super::Recipe;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::elementwise::activate;
use crate::reference::windows::{self as twin, Axis, Pooling};
use crate::{Activation, Conv, DType, Pool, Precision, Tensor};

const CONV_SIZES: &[&str] = &["IMAGES", "CHANNELS", "OUTPUTS", "SIDE", "WINDOW"];
const PLANE_SIZES: &[&str] = &["IMAGES", "CHANNELS", "SIDE", "WINDOW"];

pub(super) const RECIPES: &[Recipe] = &[
    Recipe {
        operation: "conv",
        sizes: CONV_SIZES,
        usual: &["1x128x128x56x3"],
        build: |sizes, dtype| Convolution::square(sizes, dtype).case(),
    },
    Recipe {
        operation: "fast_conv",
        sizes: CONV_SIZES,
        usual: &[],
        build: |sizes, dtype| Convolution { precision: Precision::Fast, ..Convolution::square(sizes, dtype) }.case(),
    },
    Recipe {
        operation: "transposed_conv",
        sizes: CONV_SIZES,
        usual: &[],
        build: |sizes, dtype| {
            let plain = Convolution::square(sizes, dtype);
            Convolution {
                output_padding: Some(vec![0; 2]),
                axes: vec![Axis { stride: 2, ..plain.axes[0] }; 2],
                ..plain
            }
            .case()
        },
    },
    Recipe {
        operation: "depthwise",
        sizes: PLANE_SIZES,
        usual: &["4x128x56x3"],
        build: |sizes, dtype| {
            Convolution { groups: sizes[1], ..Convolution::square(&[&sizes[..2], &sizes[1..]].concat(), dtype) }.case()
        },
    },
    Recipe {
        operation: "max_pool",
        sizes: PLANE_SIZES,
        usual: &[],
        build: |sizes, dtype| halving(sizes, dtype, Pooling::Max),
    },
    Recipe {
        operation: "avg_pool",
        sizes: PLANE_SIZES,
        usual: &[],
        build: |sizes, dtype| halving(sizes, dtype, Pooling::Mean),
    },
];

/// The axis on which windows of `taps` keep the size.
pub const fn same(taps: usize) -> Axis {
    Axis { taps, stride: 1, dilation: 1, padding: (taps / 2, (taps - 1) / 2) }
}

/// A call of [`Conv`].
#[derive(Clone, Debug)]
pub struct Convolution {
    pub x: Input,
    pub outputs: usize,
    pub axes: Vec<Axis>,
    pub groups: usize,
    pub weight_dtype: DType,
    /// Whether it has a bias and an activation.
    pub is_layer: bool,
    /// With this, it is transposed.
    pub output_padding: Option<Vec<usize>>,
    pub precision: Precision,
}

impl Convolution {
    pub fn new(x: Input, outputs: usize, axes: &[Axis]) -> Self {
        let (axes, weight_dtype, precision) = (axes.to_vec(), x.dtype(), Precision::Full);
        Self { x, outputs, axes, groups: 1, weight_dtype, is_layer: false, output_padding: None, precision }
    }

    fn square(sizes: &[usize], dtype: DType) -> Self {
        Self::new(Input::random(&[sizes[0], sizes[1], sizes[3], sizes[3]], dtype), sizes[2], &[same(sizes[4]); 2])
    }

    pub fn case(self) -> Case {
        let Self { x, outputs, axes, groups, weight_dtype, is_layer, output_padding, precision } = self;
        let (channels, taps) = (x.shape()[1], Vec::from_iter(axes.iter().map(|axis| axis.taps)));
        let (kind, leading) = match output_padding {
            Some(_) => ("transposed conv", [channels, outputs / groups]),
            None => ("conv", [outputs, channels / groups]),
        };
        let weight = Input::random(&[&leading[..], &taps].concat(), weight_dtype);
        let fast = if precision == Precision::Fast { ", fast" } else { "" };
        let name = format!("{kind} {} {:?} by {:?} in {groups} groups{fast}", x.dtype(), x.shape(), weight.shape());
        let depth = taps.iter().fold(channels / groups, |depth, &taps| depth.saturating_mul(taps));
        let rounding = if precision == Precision::Full { 0.0 } else { 1e-3 * (depth as f64).sqrt() };

        let (planar, extra) = (
            planar(&axes),
            output_padding.as_ref().map(|extra| [extra[0] * (extra.len() - 1), extra[extra.len() - 1]]),
        );
        let operation = move |x: &[Tensor]| {
            let conv = match &output_padding {
                Some(extra) => Conv::transposed(&x[0], &x[1]).output_padding(extra),
                None => Conv::new(&x[0], &x[1]),
            };
            let conv = (conv.stride(&each(&axes, |it| it.stride)).dilation(&each(&axes, |it| it.dilation)))
                .padding(&each(&axes, |it| it.padding))
                .groups(groups)
                .precision(precision);
            Ok(vec![if is_layer { conv.bias(&x[2]).activation(Activation::Silu) } else { conv }.run()?])
        };
        Case::with_outputs(name, [x, weight, Input::random(&[outputs], DType::F32)], operation, move |x| {
            let finish = move |output: usize, sum| {
                if is_layer { activate(sum + x[2].values[output], Activation::Silu) } else { sum }
            };
            vec![match extra {
                Some(extra) => twin::conv_transposed([&x[0], &x[1]], planar, groups, extra, finish),
                None => twin::conv([&x[0], &x[1]], planar, groups, finish),
            }]
        })
        .within(Tolerance::absolute(Tolerance::for_sum(depth).absolute + rounding))
    }
}

pub fn pool(x: Input, axes: &[Axis], rounds_up: bool, pooling: Pooling) -> Case {
    let (axes, planar) = (axes.to_vec(), planar(axes));
    let name = format!("pool {pooling:?} {} {:?} by {:?}", x.dtype(), x.shape(), each(&axes, |it| it.taps));
    let operation = move |x: &[Tensor]| {
        let pool = (Pool::new(&x[0], &each(&axes, |it| it.taps)).stride(&each(&axes, |it| it.stride)))
            .dilation(&each(&axes, |it| it.dilation))
            .padding(&each(&axes, |it| it.padding));
        let pool = if rounds_up { pool.ceil_mode() } else { pool };
        Ok(vec![match pooling {
            Pooling::Max => pool.max(),
            Pooling::Mean => pool.mean(),
            Pooling::MeanWithoutPadding => pool.mean_without_padding(),
        }?])
    };
    Case::with_outputs(name, [x], operation, move |x| vec![twin::pool(&x[0], planar, rounds_up, pooling)])
        .within(if pooling == Pooling::Max { Tolerance::EXACT } else { Tolerance::F32 })
}

fn halving(sizes: &[usize], dtype: DType, pooling: Pooling) -> Case {
    let x = Input::random(&[sizes[0], sizes[1], sizes[2], sizes[2]], dtype);
    pool(x, &[Axis { stride: 2, ..same(sizes[3]) }; 2], false, pooling)
}

fn each<T>(axes: &[Axis], setting: fn(&Axis) -> T) -> Vec<T> {
    axes.iter().map(setting).collect()
}

fn planar(axes: &[Axis]) -> [Axis; 2] {
    [if axes.len() == 2 { axes[0] } else { Axis::FLAT }, axes[axes.len() - 1]]
}

pub(super) fn checks() -> Vec<Case> {
    use DType::{F16, F32};
    let uneven = [Axis { taps: 2, stride: 1, dilation: 3, padding: (2, 0) }, Axis { stride: 2, ..same(3) }];
    let image = |channels, dtype| Input::random(&[2, channels, 7, 10], dtype).arranged(Arrangement::Misaligned);
    let convolutions = [
        Convolution {
            is_layer: true,
            precision: Precision::Fast,
            ..Convolution::new(image(4, F32), 68, &[same(3); 2])
        },
        // The depth goes through runs of channels.
        Convolution { precision: Precision::Fast, ..Convolution::new(image(64, F16), 20, &uneven) },
        // Images so small that they are stacked.
        Convolution { groups: 2, is_layer: true, ..Convolution::new(Input::random(&[9, 4, 3, 5], F32), 40, &uneven) },
        // A window of more than 32 taps.
        Convolution {
            groups: 2,
            ..Convolution::new(Input::random(&[1, 4, 90], F16), 6, &[Axis { stride: 3, ..same(35) }])
        },
        Convolution { groups: 3, is_layer: true, ..Convolution::new(image(3, F32), 6, &uneven) },
        Convolution { output_padding: Some(vec![0, 1]), is_layer: true, ..Convolution::new(image(3, F32), 2, &uneven) },
    ];
    let special =
        Input::from_fn(&[1, 1, 12], F32, |i| [-1.0, f64::NAN, 2.0, f64::NEG_INFINITY, -3e38, f64::INFINITY][i / 2]);
    let pools = [
        pool(image(3, F16), &uneven, true, Pooling::Mean),
        pool(image(3, F32), &[uneven[1], uneven[0]], true, Pooling::MeanWithoutPadding),
        pool(special, &[Axis { padding: (3, 1), ..same(2) }], false, Pooling::Max).testing_fast_math(),
    ];
    convolutions.into_iter().map(Convolution::case).chain(pools).collect()
}
