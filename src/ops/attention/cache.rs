//! Keys and values that are kept from one step of generation to the next.

use super::append::write_at;
use super::validate::{pages_a_sequence, suits_a_cache};
use crate::ops::rope::rotate_into_places;
use crate::runtime::Fate;
use crate::{DType, Error, Gpu, Result, RopeLayout, Tensor};

/// The axis of `[batch, kv_heads, positions, d]` that grows.
const POSITIONS: usize = 2;

/// One layer's keys and values, with room for more.
///
/// [`append`](Self::append) writes in place, and [`keys`](Self::keys) and [`values`](Self::values) are views of what
/// has been written, so growing copies nothing and compiles nothing. The cache may have a smaller dtype than the queries:
/// any float dtype, or `Q8_0` where the head size is a multiple of 32.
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
    pages: Option<Tensor>,
    len: usize,
    /// The capture that set `len`, and the length that holds instead if its work is discarded.
    before_capture: Option<(Fate, usize)>,
}

impl KvCache {
    /// An empty cache whose keys and values each have room for `[batch, kv_heads, capacity, d]` of `dtype`.
    pub fn new(gpu: &Gpu, shape: &[usize], dtype: DType) -> Result<Self> {
        if shape.len() != 4 || !(dtype.is_float() || dtype == DType::Q8_0) {
            let takes = "a float dtype or q8_0, and the shape [batch, kv_heads, capacity, d]";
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
            if !suits_a_cache(storage) {
                return Err(Error::invalid(
                    OPERATION,
                    storage,
                    "a float dtype, or q8_0 with its blocks along the last axis",
                ));
            }
            storage.check_writable(OPERATION)?;
        }
        if keys.overlaps(&values) {
            let got = "one tensor for both keys and values, or views of it that overlap";
            return Err(Error::invalid(OPERATION, got, "separate storage for each"));
        }
        Ok(Self { keys, values, pages: None, len: 0, before_capture: None })
    }

    /// Makes the first axis a pool of pages for [`Attention::pages`](crate::Attention::pages), so that `capacity` is the
    /// length of a page. It is then written by [`append_at`](Self::append_at).
    ///
    /// `table` is `U32 [batch, pages a sequence]`. It is read when the work runs, so the caller hands out pages by writing to
    /// it. No two positions that one call writes may be the same place in a page.
    pub fn paged(self, table: &Tensor) -> Result<Self> {
        pages_a_sequence("KvCache::paged", table, None)?;
        Ok(Self { pages: Some(table.clone()), ..self })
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
        if places.iter().any(|place| place.dtype().is_block()) {
            let (queries, keys) = (queries.rope(cos, sin, layout)?, keys.rope(cos, sin, layout)?);
            return self.append(&keys, values).map(|()| queries);
        }
        let rotated = rotate_into_places(OPERATION, [queries, keys, values], [cos, sin], layout, &places)?;
        self.set_len(self.len() + keys.shape()[POSITIONS]);
        Ok(rotated)
    }

    /// Writes each sequence's `n` new keys and values from its own position on. `positions` is `U32 [batch]` and is read on
    /// the GPU, so sequences of different lengths can share a batch, and a [captured](Gpu::capture) step can be replayed.
    /// What lies beyond the capacity, or in a page that does not exist, is not written.
    ///
    /// The host no longer knows the lengths, so the cache then counts as full, and attention needs
    /// [`cache_lengths`](crate::Attention::cache_lengths).
    ///
    /// ```
    /// # use ridgepoint::{Attention, DType, Gpu, KvCache, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let mut cache = KvCache::new(&gpu, &[2, 1, 8, 1], DType::F32)?;
    /// let token = Tensor::full(&gpu, &[2, 1, 1, 1], 6.0, DType::F32)?;
    /// let positions = Tensor::from_slice(&gpu, &[2], &[0u32, 1])?;
    /// cache.append_at(&token, &token, &positions)?;
    ///
    /// let (q, lengths) = (Tensor::zeros(&gpu, &[2, 1, 1, 1], DType::F32)?, positions.add_scalar(1.0)?);
    /// let out = Attention::new(&q, &cache.keys(), &cache.values()).cache_lengths(&lengths).run()?;
    /// assert_eq!(out.to_vec::<f32>()?, [6.0, 3.0]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn append_at(&mut self, keys: &Tensor, values: &Tensor, positions: &Tensor) -> Result<()> {
        const OPERATION: &str = "KvCache::append_at";
        let batch = self.pages.as_ref().unwrap_or(&self.keys).shape()[0];
        self.check_new(OPERATION, batch, keys, values)?;
        if positions.dtype() != DType::U32 || positions.shape() != [batch] {
            let takes = format!("u32 [{batch}], one position a sequence");
            return Err(Error::invalid(OPERATION, format!("positions {positions}"), takes));
        }
        let values = if values.buffer().is(self.keys.buffer()) { &values.staged()? } else { values };
        write_at(OPERATION, &self.keys, keys, positions, self.pages.as_ref())?;
        write_at(OPERATION, &self.values, values, positions, self.pages.as_ref())?;
        self.set_len(self.capacity());
        Ok(())
    }

    /// [`append_rotated`](Self::append_rotated) in the manner of [`append_at`](Self::append_at). `cos` and `sin` are
    /// those of the new tokens, such as `[batch, 1, n, d / 2]`, which one [`gather`](Tensor::gather) each finds for all layers.
    #[expect(clippy::too_many_arguments, reason = "they are those of `append_rotated`, and the positions")]
    pub fn append_rotated_at(
        &mut self,
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
        cos: &Tensor,
        sin: &Tensor,
        layout: RopeLayout,
        positions: &Tensor,
    ) -> Result<Tensor> {
        let (queries, keys) = (queries.rope(cos, sin, layout)?, keys.rope(cos, sin, layout)?);
        self.append_at(&keys, values, positions).map(|()| queries)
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
        self.check_dense("KvCache::reserve")?;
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

    fn check_dense(&self, operation: &'static str) -> Result<()> {
        let refusal = || Error::invalid(operation, "a paged cache", "one without pages; `append_at` writes to those");
        if self.pages.is_some() { Err(refusal()) } else { Ok(()) }
    }

    /// How many positions `keys` and `values` add to each of `batch` sequences, if they suit the cache.
    fn check_new(&self, operation: &'static str, batch: usize, keys: &Tensor, values: &Tensor) -> Result<usize> {
        let added = keys.shape().get(POSITIONS).copied().unwrap_or(0);
        let ([_, heads, _, head], [.., value]) = (shape_with(&self.keys, 0), shape_with(&self.values, 0));
        let suits = |new: &Tensor, size: usize| new.shape() == [batch, heads, added, size] && new.dtype().is_float();
        if !suits(keys, head) || !suits(values, value) {
            let takes = format!("floats of shapes [{batch}, {heads}, n, {head}] and [{batch}, {heads}, n, {value}]");
            return Err(Error::invalid(operation, format!("keys {keys} and values {values}"), takes));
        }
        Ok(added)
    }

    /// The views of the storage that `keys` and `values` would be appended to, if they suit it and it has room.
    fn places_for(&self, operation: &'static str, keys: &Tensor, values: &Tensor) -> Result<[Tensor; 2]> {
        self.check_dense(operation)?;
        let added = self.check_new(operation, self.keys.shape()[0], keys, values)?;
        let (len, capacity) = (self.len(), self.capacity());
        if added > capacity - len {
            let got = format!("{added} more positions after {len}");
            return Err(Error::invalid(operation, got, format!("{capacity} in all; `reserve` makes room")));
        }
        Ok([&self.keys, &self.values].map(|storage| storage.view(storage.layout().narrow(POSITIONS, len, added))))
    }

    fn filled(&self, storage: &Tensor) -> Tensor {
        let view = first(storage, if self.pages.is_some() { self.capacity() } else { self.len() });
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
