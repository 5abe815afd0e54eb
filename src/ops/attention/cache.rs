//! Keys and values that are kept from one step of generation to the next.

use crate::ops::rope::rotate_into_places;
use crate::runtime::Fate;
use crate::{DType, Error, Gpu, Result, RopeLayout, Tensor};

/// The axis of `[batch, kv_heads, positions, d]` that grows.
const POSITIONS: usize = 2;

/// One layer's keys and values, with room for more.
///
/// [`append`](Self::append) writes in place, and [`keys`](Self::keys) and [`values`](Self::values) are views of what
/// has been written, so growing copies nothing and compiles nothing. The cache may have a smaller dtype than the queries.
///
/// ```
/// use ridgepoint::{Attention, DType, Gpu, KvCache, Tensor};
///
/// let gpu = Gpu::new()?;
/// let mut cache = KvCache::new(&gpu, &[1, 1, 128, 4], DType::F16)?;
/// let q = Tensor::zeros(&gpu, &[1, 1, 1, 4], DType::F32)?;
/// for (value, mean) in [(2.0f32, 2.0), (4.0, 3.0)] {
///     let token = Tensor::from_slice(&gpu, &[1, 1, 1, 4], &[value; 4])?;
///     cache.append(&token, &token)?;
///     let out = Attention::new(&q, &cache.keys(), &cache.values()).causal(true).run()?;
///     assert_eq!(out.to_vec::<f32>()?, [mean; 4]);
/// }
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Debug)]
pub struct KvCache {
    keys: Tensor,
    values: Tensor,
    len: usize,
    /// The capture that set `len`, and the length that holds instead if its work is discarded.
    before_capture: Option<(Fate, usize)>,
}

impl KvCache {
    /// An empty cache whose keys and values each have room for `[batch, kv_heads, capacity, d]` floats of `dtype`.
    pub fn new(gpu: &Gpu, shape: &[usize], dtype: DType) -> Result<Self> {
        if shape.len() != 4 || !dtype.is_float() {
            let takes = "a float dtype and the shape [batch, kv_heads, capacity, d]";
            return Err(Error::invalid("KvCache::new", format!("{dtype} {shape:?}"), takes));
        }
        Self::from_tensors(Tensor::zeros(gpu, shape, dtype)?, Tensor::zeros(gpu, shape, dtype)?)
    }

    /// An empty cache in the caller's storage: `keys [batch, kv_heads, capacity, d]` and
    /// `values [batch, kv_heads, capacity, dv]`, which may differ in head size and dtype and must not overlap.
    pub fn from_tensors(keys: Tensor, values: Tensor) -> Result<Self> {
        const OPERATION: &str = "KvCache::from_tensors";
        if keys.rank() != 4 || values.rank() != 4 || keys.shape()[..3] != values.shape()[..3] {
            let takes = "keys [batch, kv_heads, capacity, d] and values [batch, kv_heads, capacity, dv]";
            return Err(Error::invalid(OPERATION, format!("keys {keys} and values {values}"), takes));
        }
        if !keys.gpu().is(values.gpu()) {
            return Err(Error::invalid(OPERATION, "tensors from two `Gpu`s", "tensors that were made on one"));
        }
        for storage in [&keys, &values] {
            storage.check_float(OPERATION)?;
            storage.check_writable(OPERATION)?;
        }
        if keys.overlaps(&values) {
            let got = "one tensor for both keys and values, or views of it that overlap";
            return Err(Error::invalid(OPERATION, got, "separate storage for each"));
        }
        Ok(Self { keys, values, len: 0, before_capture: None })
    }

    /// Adds `keys [batch, kv_heads, n, d]` and `values [batch, kv_heads, n, dv]`, cast to the cache's dtype. If they do
    /// not fit, that is an error and the cache is unchanged; [`reserve`](Self::reserve) makes room.
    pub fn append(&mut self, keys: &Tensor, values: &Tensor) -> Result<()> {
        let [keys_place, values_place] = self.places_for("KvCache::append", keys, values)?;
        // Writing the keys must not change values that are yet to be read.
        let values = if values.buffer().is(keys_place.buffer()) { &values.staged()? } else { values };
        keys_place.copy_from(keys)?;
        values_place.copy_from(values)?;
        self.set_len(self.len() + keys.shape()[POSITIONS]);
        Ok(())
    }

    /// Applies [`rope`](Tensor::rope) to `queries [batch, heads, n, d]` and to `keys`, [appends](Self::append) the
    /// rotated keys and the `values`, and returns the rotated queries. Where whole heads are rotated that is one
    /// dispatch instead of four, which counts in decoding.
    ///
    /// ```
    /// # use ridgepoint::{Attention, DType, Gpu, KvCache, RopeLayout, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let mut cache = KvCache::new(&gpu, &[1, 2, 128, 8], DType::F16)?;
    /// let (cos, sin) = Tensor::rope_tables(&gpu, 128, 8, 10_000.0)?;
    /// let (q, kv) = (Tensor::zeros(&gpu, &[1, 4, 1, 8], DType::F32)?, Tensor::full(&gpu, &[1, 2, 1, 8], 3.0, DType::F32)?);
    ///
    /// let (cos, sin) = (cos.narrow(0, cache.len(), 1)?, sin.narrow(0, cache.len(), 1)?);
    /// let q = cache.append_rotated(&q, &kv, &kv, &cos, &sin, RopeLayout::Halves)?;
    /// let out = Attention::new(&q, &cache.keys(), &cache.values()).run()?;
    /// assert_eq!(out.to_vec::<f32>()?, [3.0; 32]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn append_rotated(
        &mut self,
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
        cos: &Tensor,
        sin: &Tensor,
        layout: RopeLayout,
    ) -> Result<Tensor> {
        const OPERATION: &str = "KvCache::append_rotated";
        let places = self.places_for(OPERATION, keys, values)?;
        let rotated = rotate_into_places(OPERATION, [queries, keys, values], [cos, sin], layout, &places)?;
        self.set_len(self.len() + keys.shape()[POSITIONS]);
        Ok(rotated)
    }

    /// A view of the keys so far, `[batch, kv_heads, len, d]`.
    pub fn keys(&self) -> Tensor {
        self.filled(&self.keys)
    }

    /// A view of the values so far, `[batch, kv_heads, len, dv]`.
    pub fn values(&self) -> Tensor {
        self.filled(&self.values)
    }

    /// The number of positions so far.
    pub fn len(&self) -> usize {
        self.before_capture.as_ref().filter(|(capture, _)| capture.is_discarded()).map_or(self.len, |before| before.1)
    }

    /// Whether it holds no position.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of positions that it has room for.
    pub fn capacity(&self) -> usize {
        self.keys.shape()[POSITIONS]
    }

    /// Forgets the positions from `len` on, if there are any. Later appends overwrite them, in earlier views too.
    pub fn truncate(&mut self, len: usize) {
        self.set_len(self.len().min(len));
    }

    /// Forgets every position.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Makes room for `additional` more positions. If there is too little, the cache is copied to new storage of at
    /// least twice the capacity.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        let needed = self.len().saturating_add(additional);
        if needed <= self.capacity() {
            return Ok(());
        }
        let capacity = needed.max(self.capacity().saturating_mul(2));
        (self.keys, self.values) = (self.grown(&self.keys, capacity)?, self.grown(&self.values, capacity)?);
        Ok(())
    }

    /// A copy of `storage` with room for `capacity` positions.
    fn grown(&self, storage: &Tensor, capacity: usize) -> Result<Tensor> {
        let gpu = storage.gpu();
        let copy = |positions, larger: Tensor| {
            first(&larger, positions).copy_from(&first(storage, positions)).map(|()| larger)
        };
        let zeros = || Tensor::zeros(gpu, &shape_with(storage, capacity), storage.dtype());
        // A capture's work may never run, so storage from before it is also copied at once.
        let is_from_before = |capture: Fate| !storage.buffer().contents().is_made_in(&capture);
        let larger = match gpu.capture_fate().is_some_and(is_from_before) {
            true => gpu.outside_capture(|| copy(self.capacity(), zeros()?))?,
            false => zeros()?,
        };
        copy(self.len(), larger)
    }

    fn set_len(&mut self, len: usize) {
        let (open, now) = (self.keys.gpu().capture_fate(), self.len());
        let from_this_capture = self.before_capture.take().filter(|before| Some(&before.0) == open.as_ref());
        (self.len, self.before_capture) = (len, from_this_capture.or(open.map(|capture| (capture, now))));
    }

    /// The views of the storage that `keys` and `values` would be appended to, if they suit it and it has room.
    fn places_for(&self, operation: &'static str, keys: &Tensor, values: &Tensor) -> Result<[Tensor; 2]> {
        let added = keys.shape().get(POSITIONS).copied().unwrap_or(0);
        let pairs = [(&self.keys, keys), (&self.values, values)];
        if pairs.iter().any(|(storage, new)| new.shape() != shape_with(storage, added) || !new.dtype().is_float()) {
            let ([batch, heads, _, head], [.., value]) = (shape_with(&self.keys, 0), shape_with(&self.values, 0));
            let takes = format!("floats of shapes [{batch}, {heads}, n, {head}] and [{batch}, {heads}, n, {value}]");
            return Err(Error::invalid(operation, format!("keys {keys} and values {values}"), takes));
        }
        let (len, capacity) = (self.len(), self.capacity());
        if added > capacity - len {
            let got = format!("{added} more positions after {len}");
            return Err(Error::invalid(operation, got, format!("{capacity} in all; `reserve` makes room")));
        }
        Ok([&self.keys, &self.values].map(|storage| storage.view(storage.layout().narrow(POSITIONS, len, added))))
    }

    fn filled(&self, storage: &Tensor) -> Tensor {
        let view = first(storage, self.len());
        match &self.before_capture {
            // It may show positions that will never be written.
            Some((capture, _)) if storage.gpu().capture_fate().as_ref() == Some(capture) => view.as_written_in(capture),
            _ => view,
        }
    }
}

fn first(storage: &Tensor, positions: usize) -> Tensor {
    storage.view(storage.layout().narrow(POSITIONS, 0, positions))
}

fn shape_with(storage: &Tensor, positions: usize) -> [usize; 4] {
    std::array::from_fn(|axis| if axis == POSITIONS { positions } else { storage.shape()[axis] })
}
