//! Reading a tensor back to the host.

use crate::{Element, Error, Result, Tensor};

impl Tensor {
    /// Waits for the work recorded so far, and returns the values in row-major order. `T` must match the dtype.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        pollster::block_on(self.to_vec_async())
    }

    /// The async form of `to_vec`. It reads the tensor as it is when the future is first polled.
    pub async fn to_vec_async<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype() {
            let got = format!("element type {} for {self}", T::DTYPE);
            return Err(Error::invalid("to_vec", got, "the tensor's own dtype; `cast` changes that"));
        }
        self.read(T::extend_from_bytes).await
    }

    /// Waits for the work recorded so far, and returns the bytes that [`from_bytes`](Self::from_bytes) takes.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        pollster::block_on(self.to_bytes_async())
    }

    /// The async form of `to_bytes`.
    pub async fn to_bytes_async(&self) -> Result<Vec<u8>> {
        self.read(Vec::extend_from_slice).await
    }

    async fn read<T>(&self, append: fn(&mut Vec<T>, &[u8])) -> Result<Vec<T>> {
        self.check_blocks_last("to_bytes")?;
        // The wait for the result is back-pressure enough, and that one does not block the thread.
        let unblocked = || self.through(&self.gpu().with_overrides(|overrides| overrides.never_waits = true));
        let as_is = self.is_contiguous() && self.buffer().is_copy_source();
        let dense = if as_is { self.clone() } else { unblocked().copy()? };
        let (start, bytes) = (self.dtype().bytes_for(dense.layout().offset), self.dtype().bytes_for(self.len()));
        let mut values = Vec::new();
        (values.try_reserve_exact(bytes as usize / size_of::<T>()))
            .map_err(|error| Error::Device { action: format!("reading {self}"), reason: error.to_string() })?;
        self.gpu().download(dense.buffer(), start..start + bytes, |piece| append(&mut values, piece)).await?;
        Ok(values)
    }
}
