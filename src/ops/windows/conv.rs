//! Convolution: the arguments, and the product or the kernel that it becomes.

use super::geometry::{Spacing, Windows, in_groups, with_dense_rows};
use super::planes::{self, Summary};
use super::stacking;
use crate::ops::call::Call;
use crate::ops::copy;
use crate::ops::expr::Epilogue;
use crate::ops::matmul::{self, Patches, Product};
use crate::plan::{Operand, Planner};
use crate::tensor::Layout;
use crate::{Activation, Error, Expr, Precision, Result, Tensor};

/// A convolution in one or two dimensions, with its bias and its activation in the same kernel.
///
/// As in PyTorch, `x` is `[batch, channels, height, width]` and the weight is `[outputs, channels / groups, height,
/// width]`, or both have a length in place of those two axes. The window is not mirrored. Both are floats, and the result
/// has the dtype of `x`.
///
/// ```
/// use ridgepoint::{Conv, Gpu, Tensor};
///
/// let gpu = Gpu::new()?;
/// let signal = Tensor::from_slice(&gpu, &[1, 1, 4], &[1.0f32, 4.0, 9.0, 16.0])?;
/// let slope = Tensor::from_slice(&gpu, &[1, 1, 2], &[-1.0f32, 1.0])?;
/// let y = Conv::new(&signal, &slope).padding(&[(1, 0)]).run()?;
/// assert_eq!(y.to_vec::<f32>()?, [1.0, 3.0, 5.0, 7.0]);
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a convolution does nothing until it is run"]
pub struct Conv {
    pub(super) x: Tensor,
    pub(super) weight: Tensor,
    pub(super) spacing: Spacing,
    pub(super) groups: usize,
    pub(super) bias: Option<Tensor>,
    pub(super) is_transposed: bool,
    pub(super) output_padding: Option<Vec<usize>>,
    pub(super) epilogue: Result<Epilogue>,
    pub(super) precision: Precision,
}

impl Conv {
    /// Starts a convolution with a stride of 1 and no padding.
    pub fn new(x: &Tensor, weight: &Tensor) -> Self {
        Self {
            x: x.clone(),
            weight: weight.clone(),
            spacing: Spacing::default(),
            groups: 1,
            bias: None,
            is_transposed: false,
            output_padding: None,
            epilogue: Ok(Epilogue::none()),
            precision: Precision::Full,
        }
    }

    /// Sets the distance between windows, for each spatial axis.
    pub fn stride(mut self, stride: &[usize]) -> Self {
        self.spacing.stride = Some(stride.to_vec());
        self
    }

    /// Puts zeros before and after each spatial axis.
    pub fn padding(mut self, padding: &[(usize, usize)]) -> Self {
        self.spacing.padding = Some(padding.to_vec());
        self
    }

    /// Sets the distance between the taps of a window, for each spatial axis.
    pub fn dilation(mut self, dilation: &[usize]) -> Self {
        self.spacing.dilation = Some(dilation.to_vec());
        self
    }

    /// Divides the channels and the outputs into groups, each of which sees only its own. With a group for each channel,
    /// the convolution is depthwise.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Adds `bias`, which has a value for each output channel, before the activation.
    pub fn bias(self, bias: &Tensor) -> Self {
        Self { bias: Some(bias.clone()), ..self }
    }

    /// Applies `activation` after the bias.
    pub fn activation(self, activation: Activation) -> Self {
        Self { epilogue: Ok(Epilogue::activation(activation)), ..self }
    }

    /// See [`Matmul::epilogue`](crate::Matmul::epilogue).
    pub fn epilogue(self, function: impl FnOnce(Expr) -> Expr) -> Self {
        Self { epilogue: Epilogue::new(function), ..self }
    }

    /// Says what may be given up for speed. Under [`Precision::Fast`] matrix units take `x` as f16, so an element beyond
    /// ±65,504 gives NaN there.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Records the convolution, into a new tensor.
    pub fn run(&self) -> Result<Tensor> {
        let Self { x, weight, groups, .. } = self;
        [x, weight].into_iter().chain(&self.bias).try_for_each(|tensor| tensor.check_float("conv"))?;
        let refuse = |takes: &str| Error::invalid("conv", format!("{x} and weight {weight} in {groups} groups"), takes);
        let ([_, channels, ..], [first, second, taps @ ..]) = (x.shape(), weight.shape()) else {
            return Err(refuse("tensors of three or four axes"));
        };
        let (inputs, outputs, takes) = match self.is_transposed {
            false => (second.saturating_mul(*groups), *first, "a weight [outputs, channels / groups, ..]"),
            true => (*first, second.saturating_mul(*groups), "a weight [channels, outputs / groups, ..]"),
        };
        if *groups == 0 || inputs != *channels || !first.is_multiple_of(*groups) || x.rank() != weight.rank() {
            return Err(refuse(&format!("{takes} with as many axes, and groups that divide both")));
        }
        if let Some(bias) = self.bias.as_ref().filter(|bias| bias.shape() != [outputs]) {
            return Err(Error::invalid("conv", format!("bias {bias}"), format!("one of shape [{outputs}]")));
        }
        match (self.is_transposed, &self.output_padding) {
            (true, _) => self.run_transposed(taps, outputs),
            (false, None) => self.run_on(Windows::new("conv", x, taps, &self.spacing)?),
            (false, Some(_)) => Err(Error::invalid("conv", "output padding", "that only from `Conv::transposed`")),
        }
    }

    /// For arguments that have been checked.
    pub(super) fn run_on(&self, windows: Windows) -> Result<Tensor> {
        let (epilogue, groups) = (self.epilogue.as_ref().map_err(Error::clone)?, self.groups);
        let (outputs, channels) = (self.weight.shape()[0], self.weight.shape()[1]);
        let result = Tensor::output("conv", self.x.gpu(), &windows.result_shape(&self.x, outputs), self.x.dtype())?;
        let weight = self.weight.reshape(&[1, groups, outputs / groups, channels * windows.taps()])?;
        let bias = self.bias.as_ref().map(|bias| bias.reshape(&[1, groups, outputs / groups, 1])).transpose()?;
        let is_depthwise = channels == 1 && (groups > 1 || outputs < planes::FEW_OUTPUTS);
        let x = with_dense_rows(&self.x)?;

        let (mut call, [out]) = Call::writing("conv", [&result])?;
        let ([x, weight], bias) = (call.inputs([&x, &weight])?, call.optional_input(bias.as_ref())?);
        let cost = call.cost(2.0 * out.len() as f64 * weight.shape[3] as f64);
        let arguments = (windows, &epilogue.formula, self.precision);
        call.with_scalars(&epilogue.scalars).run_kept(arguments, cost, |planner| {
            let operands = [&in_groups(&x, groups), &in_groups(&out, groups)];
            if is_depthwise {
                let summary = Summary::Weighted { weight: &weight, bias: bias.as_ref(), epilogue: &epilogue.formula };
                return planes::plan(planner, windows, summary, operands);
            }
            let channel_run = self.channel_run(planner, windows, operands);
            let weight = in_runs(planner, &weight, windows.taps(), channel_run)?;
            let multiply = |planner: &mut Planner<'_>, windows: Windows, [image, out]: [&Operand; 2]| {
                let patches = Patches { windows, pitch: image.strides[3], channel_run, first_column: 0 };
                let (b, out) = (as_pixels(image), as_pixels(out));
                let a = weight.broadcast(&[&out.shape[..1], &weight.shape[1..]].concat());
                let product = Product {
                    patches: (!windows.are_pixels() || b.shape[3] != out.shape[3]).then_some(patches),
                    bias: bias.as_ref().map(|bias| bias.broadcast(&out.shape)),
                    epilogue: epilogue.formula.clone(),
                    ..Product::bare(a, b, out, self.precision)
                };
                matmul::plan_alone(planner, product)
            };
            match stacking::repays(planner, operands) {
                true => stacking::as_one_image(planner, operands, |planner, stacks| multiply(planner, windows, stacks)),
                false => windows.in_bindable_parts(planner, operands, &multiply),
            }
        })?;
        Ok(result)
    }

    /// Runs of channels save the kernels much work, and cost a copy of the weight.
    fn channel_run(&self, planner: &Planner<'_>, windows: Windows, [image, out]: [&Operand; 2]) -> usize {
        /// With fewer, a product in f32 is bound by reading its weight.
        const MANY_WINDOWS: usize = 512;

        let count = out.shape[0] * out.shape[3] * out.shape[4];
        let repays = windows.taps() == 1 || count >= MANY_WINDOWS || self.precision != Precision::Full;
        let can_bind = Patches::RUN * image.strides[2] <= image.bindable_span(planner.capabilities);
        let suits = image.shape[2].is_multiple_of(Patches::RUN) && windows.taps() <= Patches::RUN && can_bind;
        if suits && repays { Patches::RUN } else { 1 }
    }
}

/// `weight`, which is `[1, groups, outputs, channels * taps]`, with each `run` of channels together at each tap.
fn in_runs(planner: &mut Planner<'_>, weight: &Operand, taps: usize, run: usize) -> Result<Operand> {
    if run == 1 || taps == 1 || weight.is_empty() {
        return Ok(weight.clone());
    }
    let (groups, outputs, runs) = (weight.shape[1], weight.shape[2], weight.shape[3] / (run * taps));
    let stored = weight.reshape(&[groups, outputs, runs, run, taps]).expect("it only divides an axis");
    let copy = copy::dense(planner, &weight.view(stored.transpose(3, 4)))?;
    Ok(copy.view(Layout::contiguous(&weight.shape)))
}

/// `[batch, groups, channels, height, width]` with one axis for all that lies between a channel's first and last pixels.
fn as_pixels(operand: &Operand) -> Operand {
    let mut layout = operand.squeeze(3);
    (layout.shape[3], layout.strides[3]) = (operand.select(&[3, 4]).span(), 1);
    operand.view(layout)
}
