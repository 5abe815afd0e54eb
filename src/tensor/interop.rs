//! Between tensors and wgpu's buffers, with no copy.

use super::Tensor;
use crate::{DType, Error, Gpu, Result};

impl Tensor {
    /// A row-major tensor over the start of the caller's `buffer`, which needs `BufferUsages::STORAGE`. Nothing is
    /// copied, so each side sees what the other writes. [`narrow`](Self::narrow) reaches a later part.
    ///
    /// ```
    /// use ridgepoint::wgpu::{self, util::DeviceExt};
    /// use ridgepoint::{DType, Gpu, Tensor};
    ///
    /// # let gpu = Gpu::new()?;
    /// let buffer = gpu.wgpu_device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
    ///     label: None,
    ///     contents: bytemuck::cast_slice(&[1.0f32, 2.0, 3.0]),
    ///     usage: wgpu::BufferUsages::STORAGE,
    /// });
    /// let x = Tensor::from_wgpu(&gpu, &[3], DType::F32, buffer)?;
    /// assert_eq!(x.add(&x)?.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn from_wgpu(gpu: &Gpu, shape: &[usize], dtype: DType, buffer: wgpu::Buffer) -> Result<Self> {
        let layout = Self::checked_layout("from_wgpu", shape, dtype)?;
        // Kernels move whole words, and a binding cannot be empty.
        let needed = dtype.bytes_for(layout.len()).max(1).next_multiple_of(4);
        if buffer.size() < needed {
            let got = format!("a buffer of {} bytes", buffer.size());
            return Err(Error::invalid("from_wgpu", got, format!("at least {needed} for {dtype} {shape:?}")));
        }
        Ok(Self::over(gpu, gpu.adopt(buffer)?, dtype, layout))
    }

    /// The part of a `wgpu::Buffer` that holds this tensor, which must be contiguous. Nothing is copied.
    ///
    /// It [flushes](Gpu::flush), so the caller's later submissions see the values. The buffer leaves the pool for
    /// good, so a clone of it stays valid after the tensor is dropped. One that this crate made has the usages
    /// `STORAGE`, `COPY_SRC` and `COPY_DST`, and may be longer than the slice.
    ///
    /// ```
    /// # use ridgepoint::{Gpu, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let row = Tensor::from_slice(&gpu, &[2, 2], &[1u32, 2, 3, 4])?.narrow(0, 1, 1)?;
    /// let slice = row.as_wgpu()?;
    /// gpu.wgpu_queue().write_buffer(slice.buffer(), slice.offset(), bytemuck::bytes_of(&9u32));
    /// assert_eq!(row.to_vec::<u32>()?, [9, 4]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn as_wgpu(&self) -> Result<wgpu::BufferSlice<'_>> {
        if !self.is_contiguous() {
            return Err(Error::invalid("as_wgpu", format!("{self:?}"), "a contiguous tensor; `contiguous` gives one"));
        }
        self.gpu().flush_recorded()?;
        let start = self.dtype().bytes_for(self.layout().offset);
        Ok(self.buffer().lend()?.slice(start..start + self.dtype().bytes_for(self.len())))
    }
}
