//! Rotary position embedding.

mod plan;

use super::call::Call;
use crate::tensor::Dims;
use crate::{DType, Error, Gpu, Result, Tensor};

/// Which elements of a head form the pairs that [`Tensor::rope`] rotates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RopeLayout {
    /// Pair `i` of `n` is elements `i` and `n + i`, as in GPT-NeoX and Hugging Face's Llama weights.
    Halves,
    /// Pair `i` is elements `2i` and `2i + 1`, as in GPT-J and GGUF's Llama weights.
    Interleaved,
}

impl Tensor {
    /// Rotary position embedding: turns each pair `(a, b)` on the last axis into `(a cos - b sin, b cos + a sin)`.
    ///
    /// The last axis of `cos` and `sin` has an entry for each pair, and their other axes broadcast to this tensor's.
    /// Elements after the pairs are copied. The three may have any float dtypes, and the result has this tensor's.
    ///
    /// ```
    /// # use ridgepoint::{DType, Gpu, RopeLayout, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let (cos, sin) = Tensor::rope_tables(&gpu, 2048, 64, 10_000.0)?;
    /// // [batch, heads, tokens, head size], for the three tokens from position 100 on.
    /// let q = Tensor::full(&gpu, &[1, 8, 3, 64], 1.0, DType::F32)?;
    /// let q = q.rope(&cos.narrow(0, 100, 3)?, &sin.narrow(0, 100, 3)?, RopeLayout::Halves)?;
    /// assert!((q.to_vec::<f32>()?[0] - (100f32.cos() - 100f32.sin())).abs() < 1e-5);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn rope(&self, cos: &Self, sin: &Self, layout: RopeLayout) -> Result<Self> {
        let [cos, sin] = self.rope_tables_for("rope", cos, sin)?;
        let result = Self::output("rope", self.gpu(), self.shape(), self.dtype())?;

        let (mut call, [out]) = Call::writing("rope", [&result])?;
        let inputs = call.inputs([self, &cos, &sin])?;
        let cost = call.cost(plan::FLOPS_PER_PAIR * cos.len() as f64);
        call.run(cost, |planner| plan::plan(planner, layout, inputs.clone(), &out))?;
        Ok(result)
    }

    /// `cos` and `sin` broadcast to this tensor's rows, if they suit it.
    fn rope_tables_for(&self, operation: &'static str, cos: &Self, sin: &Self) -> Result<[Self; 2]> {
        [self, cos, sin].iter().try_for_each(|input| input.check_float(operation))?;
        let pairs = match (self.shape().last(), cos.shape().last()) {
            (Some(&size), Some(&pairs)) if pairs <= size / 2 && sin.shape().last() == Some(&pairs) => pairs,
            _ => {
                let takes = "two tables with the same last axis, at most half of the tensor's: an entry for each pair";
                return Err(Error::invalid(operation, format!("{self} with cos {cos} and sin {sin}"), takes));
            }
        };
        let mut shape = Dims::from(self.shape());
        shape[self.rank() - 1] = pairs;
        Ok([cos.broadcast_for(operation, &shape)?, sin.broadcast_for(operation, &shape)?])
    }

    /// The usual `cos` and `sin` for [`rope`](Self::rope), each `F32 [positions, size / 2]`, which rotate the first
    /// `size` elements of a head. At position `p`, pair `i` turns by `p * base^(-2i / size)`.
    ///
    /// The angles are computed in f64, so they stay exact in long contexts.
    pub fn rope_tables(gpu: &Gpu, positions: usize, size: usize, base: f32) -> Result<(Self, Self)> {
        if !size.is_multiple_of(2) || !base.is_finite() || base <= 0.0 {
            let got = format!("size {size} and base {base}");
            return Err(Error::invalid("rope_tables", got, "an even size and a finite base above 0"));
        }
        let (shape, pairs) = ([positions, size / 2], size / 2);
        // The device refuses an absurd size before the host computes that much.
        let count = Self::output("rope_tables", gpu, &shape, DType::F32)?.len();
        let frequency = |pair: usize| f64::from(base).powf(-(pair as f64) / pairs as f64);
        let frequencies: Vec<f64> = (0..pairs.min(count)).map(frequency).collect();
        let table = |function: fn(f64) -> f64| {
            let angles = (0..count).map(|number| (number / pairs) as f64 * frequencies[number % pairs]);
            Self::from_slice(gpu, &shape, &angles.map(|angle| function(angle) as f32).collect::<Vec<_>>())
        };
        Ok((table(libm::cos)?, table(libm::sin)?))
    }
}

/// Rotates `queries` into a new tensor and `keys` into the first of `places`, and copies `values` to the second. The
/// keys and values have the shapes of their places.
pub(super) fn rotate_into_places(
    operation: &'static str,
    [queries, keys, values]: [&Tensor; 3],
    [cos, sin]: [&Tensor; 2],
    layout: RopeLayout,
    places: &[Tensor; 2],
) -> Result<Tensor> {
    let agrees = |axis: usize| queries.shape()[axis] == keys.shape()[axis];
    if queries.rank() != 4 || ![0, 2, 3].into_iter().all(agrees) {
        let takes = "queries [batch, heads, n, d] beside keys [batch, kv_heads, n, d]";
        return Err(Error::invalid(operation, format!("queries {queries} and keys {keys}"), takes));
    }
    let pairs =
        queries.rope_tables_for(operation, cos, sin)?[0].len() + keys.rope_tables_for(operation, cos, sin)?[0].len();
    if !queries.gpu().is(places[0].gpu()) {
        return Err(Error::invalid(operation, "tensors from two `Gpu`s", "tensors that were made on one"));
    }
    let result = Tensor::output(operation, queries.gpu(), queries.shape(), queries.dtype())?;

    let (mut call, [out, keys_out, values_out]) = Call::writing(operation, [&result, &places[0], &places[1]])?;
    let [queries, keys, values, cos, sin] = call.inputs([queries, keys, values, cos, sin])?;
    let parts = [(&queries, &out), (&keys, &keys_out), (&values, &values_out)];
    let (cost, share_a_buffer) =
        (call.cost(plan::FLOPS_PER_PAIR * pairs as f64), places[0].buffer().is(places[1].buffer()));
    call.run(cost, |planner| plan::plan_with_values(planner, layout, [&cos, &sin], parts, share_a_buffer))?;
    Ok(result)
}
