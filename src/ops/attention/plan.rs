//! Planning attention: cutting it to fit bindings, splitting the keys into parts, and merging those.

use super::band::Band;
use super::choice::choose;
use super::fitted::{DECODING_ROWS, FEW_ROWS, Fitted, Sizes};
use super::piece::{BATCH, COLUMN, GROUP, KEY, KV_HEAD, Piece, QUERY};
use crate::ops::copy;
use crate::plan::{Cut, Operand, Planner, Step};
use crate::runtime::Capabilities;
use crate::tensor::Dims;
use crate::{Cost, DType, Error, Precision, Result};

const MERGE_WORKGROUP: usize = 64;

/// A softcap multiplies the error of its tanh, so one above this takes a dearer tanh. Models use 30 to 50.
const USUAL_SOFTCAP: f32 = 64.0;

/// Splitting the keys to fill the device stops at this many parts, which one invocation then merges in turn.
const MAX_FILLING_PARTS: usize = 64;

/// The fewest keys that repay a workgroup's start and its share of the merge.
const MIN_PART_KEYS: usize = 128;

/// The most scratch for the parts' sums. Beyond it rows take turns, which keeps memory linear in the sequence length.
const MAX_SCRATCH_BYTES: u64 = 32 << 20;

/// The most columns of the values that a kernel keeps sums of.
const MAX_VALUE_COLUMNS: usize = 256;

/// How products of queries and keys become scores.
#[derive(Clone, Copy, Debug)]
pub struct Scoring {
    /// As if every sequence were `keys` long.
    pub band: Band,
    /// Whether the band moves back with a sequence that is shorter.
    pub follows_length: bool,
    pub keys: usize,
    pub scale: f32,
    pub softcap: Option<f32>,
}

impl Scoring {
    /// The work for the pairs in the band. What lengths and a mask tensor hide is known only on the device, and counts.
    pub fn cost(&self, piece: &Piece) -> Cost {
        let (band, queries, keys) = (self.band_of(piece), piece.size(QUERY), piece.size(KEY));
        let pairs = band.pairs(queries, keys);
        let heads = piece.kv_heads() * piece.size(GROUP);
        let flops = 2.0 * pairs * heads as f64 * (piece.k.shape[COLUMN] + piece.v.shape[COLUMN]) as f64;

        let seen = band.seen(queries, keys);
        let seen_bytes = |operand: &Operand| match (operand.shape[QUERY], operand.shape[KEY]) {
            (_, 1) => operand.distinct_bytes(),
            (0 | 1, _) => operand.view(operand.narrow(KEY, seen.start, seen.len())).distinct_bytes(),
            _ => operand.distinct_bytes() * pairs / (queries as f64 * keys as f64).max(1.0),
        };
        let paged = [&piece.k, &piece.v].into_iter().filter(|_| piece.pages.is_some());
        let paged_bytes = paged.map(|it| it.dtype.bytes_for(piece.kv_heads() * seen.len() * it.shape[COLUMN]) as f64);
        Cost::new(flops, piece.operands().iter().map(seen_bytes).chain(paged_bytes).sum())
    }

    /// The band in the piece's own indices.
    fn band_of(&self, piece: &Piece) -> Band {
        self.band.shifted(piece.origin[QUERY] as i64 - piece.origin[KEY] as i64)
    }
}

/// Plans a whole call, which has at least one row.
pub fn plan(
    planner: &mut Planner<'_>,
    whole: &Piece,
    scoring: Scoring,
    causal: bool,
    precision: Precision,
) -> Result<()> {
    // Longer values are cut into equal ranges of whole blocks, each of which works the scores out again.
    let columns = whole.size(COLUMN);
    let each = columns.div_ceil(columns.div_ceil(MAX_VALUE_COLUMNS)).next_multiple_of(DType::Q8_0.block_values());
    (0..columns).step_by(each).try_for_each(|start| {
        let range = whole.value_columns(start, each.min(columns - start));
        planner.scoped(|planner| plan_columns(planner, range, scoring, causal, precision))
    })
}

fn plan_columns(
    planner: &mut Planner<'_>,
    mut whole: Piece,
    scoring: Scoring,
    causal: bool,
    precision: Precision,
) -> Result<()> {
    if has_dear_values(&whole, scoring.band) {
        whole.v = copy::dense(planner, &whole.v)?;
    }
    // Every tile of a prompt's rows reads the keys and values again. A pool of pages may be mostly other sequences'.
    let is_read_often = whole.rows() > DECODING_ROWS && whole.pages.is_none();
    for input in [&mut whole.q, &mut whole.k, &mut whole.v] {
        if has_scattered_rows(input, planner.capabilities) || is_read_often && gains_quads_in_a_copy(input) {
            *input = copy::dense(planner, input)?;
        }
    }
    let out = whole.out.clone();
    let copies_out = has_scattered_rows(&out, planner.capabilities);
    if copies_out {
        whole.out = planner.scratch(&out.shape, out.dtype);
    }

    let dtypes = [whole.q.dtype, whole.k.dtype, whole.v.dtype];
    let sizes = Sizes {
        kv_heads: whole.kv_heads(),
        rows: whole.rows(),
        keys: whole.size(KEY),
        head: whole.k.shape[COLUMN],
        value: whole.v.shape[COLUMN],
        dtypes,
        may_use_f16: precision != Precision::Full || dtypes == [DType::F16; 3],
        aligned: [&whole.q, &whole.k, &whole.v].iter().all(|operand| operand.has_quads_along(COLUMN)),
        causal,
    };
    let steps = Steps { kernel: choose(planner, &sizes), scoring, decoding: sizes.rows <= DECODING_ROWS };
    steps.plan_rows(planner, &whole)?;
    if copies_out { copy::plan(planner, &whole.out, &out) } else { Ok(()) }
}

/// Whether a row's columns, which no cut parts, lie so far apart that they would take up most of a binding.
fn has_scattered_rows(operand: &Operand, capabilities: &Capabilities) -> bool {
    let row_bytes = operand.dtype.bytes_for(operand.select(&[COLUMN]).span());
    !operand.fits(capabilities) && operand.strides[COLUMN] > 1 && row_bytes > capabilities.max_binding_bytes / 2
}

/// Whether even one tile of rows repays copying the values. It reads transposed ones unstaged, each from a line of its own.
fn has_dear_values(whole: &Piece, band: Band) -> bool {
    let (v, keys) = (&whole.v, whole.size(KEY));
    let knows_its_keys = whole.lengths.is_none() && whole.pages.is_none();
    let reads_most = knows_its_keys && 2 * band.seen(whole.size(QUERY), keys).len() >= keys;
    whole.rows() > FEW_ROWS && reads_most && v.strides[COLUMN] > 1 && gains_quads_in_a_copy(v)
}

fn gains_quads_in_a_copy(operand: &Operand) -> bool {
    let can_have_quads = operand.shape[COLUMN].is_multiple_of(4) && operand.dtype.is_float();
    can_have_quads && !operand.has_quads_along(COLUMN) && !operand.is_empty() && !operand.is_broadcast()
}

/// Cuts the keys of `piece` into `chunks` that fit their bindings, unless it finds that the rows must be cut first.
fn cut_keys(planner: &Planner<'_>, piece: &Piece, chunks: &mut Vec<Piece>) -> Result<Option<Cut>> {
    match planner.find_cut(&piece.operands(), &[COLUMN])? {
        None => chunks.push(piece.clone()),
        Some(cut) if cut.axis != KEY => return Ok(Some(cut)),
        Some(cut) => {
            for half in piece.halves(cut) {
                if let Some(cut) = cut_keys(planner, &half, chunks)? {
                    return Ok(Some(cut));
                }
            }
        }
    }
    Ok(None)
}

/// Each part's weighted sums of values, and its top score and total weight. The parts take the key axis.
struct Parts {
    sums: Operand,
    stats: Operand,
}

impl Parts {
    fn narrow(&self, first: usize, count: usize) -> Self {
        let [sums, stats] = [&self.sums, &self.stats].map(|all| all.view(all.narrow(KEY, first, count)));
        Self { sums, stats }
    }
}

struct Steps {
    kernel: Fitted,
    scoring: Scoring,
    decoding: bool,
}

impl Steps {
    /// Plans a piece that has all the keys of its rows.
    fn plan_rows(&self, planner: &mut Planner<'_>, piece: &Piece) -> Result<()> {
        let in_halves = |planner: &mut Planner<'_>, cut| {
            piece.halves(cut).iter().try_for_each(|half| self.plan_rows(planner, half))
        };
        let mut chunks = Vec::new();
        if let Some(cut) = cut_keys(planner, piece, &mut chunks)? {
            return in_halves(planner, cut);
        }
        let counts: Vec<_> = chunks.iter().map(|chunk| self.part_count(chunk, planner.capabilities)).collect();
        let count: usize = counts.iter().sum();
        // Packed values outside whole quads take atomics, and beside matrix units naga makes invalid SPIR-V of those.
        let takes_atomics = piece.out.dtype != DType::F32 && !piece.out.has_quads_along(COLUMN);
        let can_store = !(takes_atomics && self.kernel.uses_matrix_units);
        let is_whole = count == 1 && can_store;
        if is_whole && !self.decoding {
            return self.attend(planner, piece, None);
        }

        // Decoding takes the scratch that a long cache will need, so that it creates no buffer as the cache grows.
        let room = if self.decoding { count.max(self.parts_to_fill(piece, planner.capabilities)) } else { count };
        let shape = |columns: usize| piece.out.shape[..KEY].iter().copied().chain([room, columns]).collect::<Dims>();
        let sums_shape = shape(piece.size(COLUMN).next_multiple_of(4));
        let bytes = sums_shape.iter().fold(4u64, |bytes, &size| bytes.saturating_mul(size as u64));
        if bytes > MAX_SCRATCH_BYTES.min(planner.capabilities.max_binding_bytes)
            && let Some(axis) = [BATCH, KV_HEAD, QUERY, GROUP].into_iter().find(|&axis| piece.size(axis) > 1)
        {
            return in_halves(planner, Cut::halving(axis, piece.size(axis), 1));
        }
        let in_parts = |planner: &mut Planner<'_>| {
            let all =
                Parts { sums: planner.scratch(&sums_shape, DType::F32), stats: planner.scratch(&shape(2), DType::F32) };
            let mut first = 0;
            for (chunk, &count) in chunks.iter().zip(&counts) {
                self.attend(planner, chunk, Some(&all.narrow(first, count)))?;
                first += count;
            }
            merge(planner, piece, &all.narrow(0, count))
        };
        if !is_whole {
            return planner.scoped(in_parts);
        }
        // A short cache needs no merge yet, and should not have to wait for a compiler once it does.
        planner.only_prepare(|planner| planner.scoped(in_parts))?;
        self.attend(planner, piece, None)
    }

    /// How many workgroups share the keys of a tile of rows: enough to fill the device, and to keep their loops short.
    fn part_count(&self, piece: &Piece, capabilities: &Capabilities) -> usize {
        // A workgroup starts up to three keys early, at a quad.
        let keys = piece.size(KEY).min(self.scoring.band.reach(self.kernel.rows) + 3);
        // With more rows than keys, a part would write more than it reads.
        let worthwhile = keys / MIN_PART_KEYS.max(piece.rows());
        self.parts_to_fill(piece, capabilities).min(worthwhile).max(keys.div_ceil(self.kernel.max_keys())).max(1)
    }

    fn parts_to_fill(&self, piece: &Piece, capabilities: &Capabilities) -> usize {
        let groups = piece.kv_heads() * piece.rows().div_ceil(self.kernel.rows);
        (capabilities.invocations_to_fill() / self.kernel.workgroup).div_ceil(groups).min(MAX_FILLING_PARTS)
    }

    /// One dispatch of the fused kernel, which writes `parts` if there are any and else the results.
    fn attend(&self, planner: &mut Planner<'_>, piece: &Piece, parts: Option<&Parts>) -> Result<()> {
        let Self { kernel, scoring, .. } = self;
        let (row_tiles, count) = (piece.rows().div_ceil(kernel.rows), parts.map_or(1, |parts| parts.sums.shape[KEY]));
        let band = scoring.band_of(piece).shifted(if scoring.follows_length { -(scoring.keys as i64) } else { 0 });
        let cost = scoring.cost(piece);
        // Whether a mask has quads changes with the number of keys.
        let mask_has_quads = !self.decoding && piece.mask.as_ref().is_some_and(|mask| mask.has_quads_along(KEY));
        let trusts_subnormals = planner.trusts_subnormals(&[piece.k.dtype, piece.v.dtype]);

        let step = (planner.step(kernel.shader))
            .constant("TRUSTS_SUBNORMALS", trusts_subnormals)
            .constant("WORKGROUP", kernel.workgroup)
            .constant("ROWS", kernel.rows)
            .constant("KEYS", kernel.keys)
            .constant("HEAD", piece.k.shape[COLUMN])
            .constant("VALUE", piece.v.shape[COLUMN])
            .constant("HEAD_QUADS", kernel.head_quads)
            .constant("VALUE_QUADS", kernel.value_quads)
            .constant("SOFTCAP", scoring.softcap.is_some())
            .constant("LARGE_SOFTCAP", scoring.softcap.is_some_and(|cap| cap > USUAL_SOFTCAP))
            .constants(&kernel.constants)
            .input("q", &piece.q, piece.q.has_quads_along(COLUMN))
            .input("k", &piece.k, piece.k.has_quads_along(COLUMN))
            .input("v", &piece.v, piece.v.has_quads_along(COLUMN))
            .optional_input("mask", piece.mask.as_ref(), mask_has_quads)
            .optional_input("lengths", piece.lengths.as_ref(), false)
            .optional_input("pages", piece.pages.as_ref(), false);
        let page_length = piece.k.shape[KEY];
        let has_whole_fours = page_length.is_multiple_of(4) && piece.origin[KEY].is_multiple_of(4);
        let step = match piece.pages {
            Some(_) => step.constant("PAGE_LENGTH", page_length).constant("FOUR_SHARE_A_PAGE", has_whole_fours),
            None => step,
        };
        let step = match parts {
            Some(parts) => step.output("out", &parts.sums, true).output("stats", &parts.stats, false),
            None => with_results(step, piece),
        };
        step.u32("kv_heads", piece.size(KV_HEAD))
            .u32("group_size", piece.size(GROUP))
            .u32("rows", piece.rows())
            .u32("row_tiles", row_tiles)
            .u32("parts", count)
            .u32("keys", piece.size(KEY))
            .u32("first_key", piece.origin[KEY])
            .u32("all_keys", scoring.keys)
            .u32("page_count", piece.k.shape[BATCH])
            .i32("low", band.low as i32)
            .i32("high", band.high as i32)
            .u32("follows_length", scoring.follows_length.into())
            .f32("scale", scoring.scale)
            .f32("softcap", scoring.softcap.unwrap_or(0.0))
            .moving(cost.bytes())
            .launch(piece.kv_heads() * count * row_tiles, cost.flops())
    }
}

fn merge(planner: &mut Planner<'_>, piece: &Piece, parts: &Parts) -> Result<()> {
    let (count, permitted) = (parts.sums.shape[KEY], Capabilities::MAX_ITERATIONS / 2 - 1);
    if count > permitted {
        let what = format!("attention over {} keys", piece.size(KEY));
        let limit = "the most parts that a row's keys are split into";
        return Err(Error::LimitExceeded { what, requested: count as u128, limit, permitted: permitted as u64 });
    }
    let mut quads = piece.out.shape.clone();
    quads[COLUMN] = quads[COLUMN].div_ceil(4);
    let invocations: usize = quads.iter().product();
    let step = (planner.step("attention/merge"))
        .constant("WORKGROUP", MERGE_WORKGROUP)
        .constant("VALUE", piece.size(COLUMN))
        .input("part_sums", &parts.sums, true)
        .input("part_stats", &parts.stats, false);
    with_results(step, piece)
        .shape("quads", &quads)
        .u32("count", invocations)
        .u32("parts", count)
        .launch(invocations.div_ceil(MERGE_WORKGROUP), 2.0 * parts.sums.len() as f64)
}

/// Binds what shaders/attention/results.wgsl finishes a row with.
fn with_results<'p, 'a>(step: Step<'p, 'a>, piece: &Piece) -> Step<'p, 'a> {
    let step = step.optional_input("sinks", piece.sinks.as_ref(), false);
    let step = step.output("out", &piece.out, piece.out.has_quads_along(COLUMN));
    match &piece.lse {
        Some(lse) => step.output("lse", lse, false),
        None => step,
    }
}
