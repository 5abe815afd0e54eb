//! Copies and casts, and the reshapes and reads that may need one.

#[cfg(feature = "ndarray")]
mod arrays;
mod concat;
mod create;
mod edges;
mod moving;
mod pending;
mod plan;
mod quantize;
mod read;
mod shapes;
#[cfg(not(target_arch = "wasm32"))]
mod show;
mod transpose;

pub use pending::PendingRead;
pub(super) use plan::{dense, plan};

use super::call::Call;
use crate::tensor::Layout;
use crate::{DType, Error, Result, Tensor};

impl Tensor {
    /// A new contiguous tensor with the same values, bit for bit.
    pub fn copy(&self) -> Result<Self> {
        self.copy_as("copy", self.dtype())
    }

    /// This tensor if it is contiguous, and else a copy that is.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy_as("contiguous", self.dtype()) }
    }

    /// The values in another dtype, or this tensor if it has that dtype.
    ///
    /// Floats round to nearest even, and overflow to infinity. `F8E4M3` has none, so finite values stop at ±448 and
    /// infinities become NaN. Numbers become integers as by Rust's `as`, and whatever is not zero is `true`. Every
    /// block format can be decoded, and `Q8_0`, `Q4_0` and `Sparse24` can be encoded.
    ///
    /// ```
    /// # use ridgepoint::{DType, Gpu, Tensor, f16};
    /// # let gpu = Gpu::new()?;
    /// let x = Tensor::from_slice(&gpu, &[1], &[-8764.781f32])?;
    /// assert_eq!(x.cast(DType::F16)?.to_vec::<f16>()?, [f16::from_f32(-8768.0)]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() { Ok(self.clone()) } else { self.copy_as("cast", dtype) }
    }

    /// The same elements, in row-major order, under another shape. It is a view where the strides allow one, and
    /// else a copy that refuses writes, since they would not reach this tensor.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let dense = Self::checked_layout("reshape", shape, self.dtype())?;
        if dense.len() != self.len() {
            let takes = format!("a shape of {} elements", self.len());
            return Err(Error::invalid("reshape", format!("shape {shape:?} for {self}"), takes));
        }
        self.check_blocks_last("reshape")?;
        if let Some(layout) = self.layout().reshape(shape) {
            return Ok(self.view(layout));
        }
        let copy = self.copy_as("reshape", self.dtype())?;
        Ok(copy.view(Layout { offset: copy.layout().offset, ..dense }).detached())
    }

    /// Overwrites this view with `source`, which is broadcast to its shape and [cast](Self::cast) to its dtype.
    ///
    /// ```
    /// # use ridgepoint::{DType, Gpu, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let x = Tensor::zeros(&gpu, &[4], DType::F32)?;
    /// x.narrow(0, 1, 2)?.copy_from(&Tensor::from_slice(&gpu, &[2], &[7.0f32, 8.0])?)?;
    /// assert_eq!(x.to_vec::<f32>()?, [0.0, 7.0, 8.0, 0.0]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.write("copy_from", &source.broadcast_for("copy_from", self.shape())?)
    }

    /// The same view of a fresh buffer, which holds each distinct element once and in the same stored order.
    pub(crate) fn staged(&self) -> Result<Self> {
        let distinct = self.layout().distinct();
        let order = distinct.stored_order();
        let copy = self.view(distinct.select(&order)).copy()?;
        copy.view(copy.layout().unselect(&order)).broadcast_to(self.shape())
    }

    fn copy_as(&self, operation: &'static str, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() {
            self.check_blocks_last(operation)?;
        }
        let copy = Self::output(operation, self.gpu(), self.shape(), dtype)?;
        copy.write(operation, self)?;
        Ok(copy)
    }

    fn write(&self, operation: &'static str, source: &Self) -> Result<()> {
        let dtype = self.dtype();
        if dtype.is_block() && dtype != source.dtype() && !quantize::FORMATS.contains(&dtype) {
            let takes = format!("any other target: {dtype} can be loaded from bytes and decoded, but not encoded");
            return Err(Error::invalid(operation, format!("{source} to turn into {dtype}"), takes));
        }
        if dtype.is_block() && dtype == source.dtype() && !self.is_empty() && self.block_axis() != source.block_axis() {
            let got = format!("two {dtype} views whose blocks run along different axes");
            return Err(Error::invalid(operation, got, "blocks along the same axis"));
        }
        let (mut call, [out]) = Call::writing(operation, [self])?;
        let source = call.input(source)?;
        let cost = call.cost(0.0);
        call.run_kept((), cost, |planner| plan(planner, &source, &out))
    }

    fn check_blocks_last(&self, operation: &'static str) -> Result<()> {
        match self.block_axis() {
            Some(axis) if axis + 1 != self.rank() && !self.is_empty() => {
                let got = format!("a view of {self} whose blocks run along axis {axis}");
                Err(Error::invalid(operation, got, "blocks along the last axis; `cast` to f32 decodes any view"))
            }
            _ => Ok(()),
        }
    }
}
