//! `--cliffs`: looking for cases that cost far more than their neighbours do.

use std::fmt;
use std::process::ExitCode;

use rayon::prelude::*;
use ridgepoint::internal::cases::catalogue::{self, Recipe};
use ridgepoint::internal::cases::{Arrangement, Case, PRESETS, Preset};
use ridgepoint::{Cost, DType, Gpu};

use crate::effort::clocks;
use crate::{Args, Result, contains, table};

/// A case is a cliff if it costs this many times what a neighbour does, beyond what its FLOPs or bytes account for.
const CLIFF: f64 = 3.0;

/// One workgroup of each launch is counted, and this many to confirm a cliff, since they differ under a causal mask.
const CLOSE_SAMPLE: usize = 15;

/// One kind of GPU for each family.
const GPUS: [&str; 5] = ["NVIDIA", "AMD RDNA 3", "Intel, integrated", "Apple", "Adreno"];

/// Enough to outweigh a launch, and little enough to simulate.
const BYTES: std::ops::Range<f64> = 4e6..64e6;
const MOST_FLOPS: f64 = 16e9;

const HEADINGS: &[&str] = &[">Times", "GPU", "Case", "Its plan", "Neighbour", "Its plan"];

pub fn run(gpu: &Gpu, args: &Args, draws: usize) -> Result<ExitCode> {
    let presets = PRESETS.iter().filter(|it| GPUS.contains(&it.name) && contains(it.name, &args.gpu));
    let recipes = catalogue::recipes()
        .filter(|recipe| args.names.is_empty() || args.names.iter().any(|name| name == recipe.operation));
    let starts = recipes.flat_map(|recipe| presets.clone().cycle().zip(0..draws).map(move |start| (recipe, start)));
    let starts = Vec::from_iter(starts);
    if starts.is_empty() {
        return Err("no operation and family fit these arguments together".into());
    }

    let sweeps = starts.par_iter().with_max_len(1).map(|&(recipe, (preset, draw))| {
        let name = recipe.operation.bytes().fold(args.seed, |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte));
        sweep(gpu, preset, recipe, &mut fastrand::Rng::with_seed(name.wrapping_add(draw as u64)))
    });
    let sweeps: Vec<_> = sweeps.collect();
    let faults =
        sweeps.iter().filter_map(|sweep| sweep.as_ref().err()).inspect(|fault| println!("FAILED  {fault}\n")).count();
    let mut pairs = Vec::from_iter(sweeps.into_iter().flatten().flatten());
    pairs.sort_by(|a, b| b.excess.total_cmp(&a.excess));
    let cliffs = Vec::from_iter(pairs.iter().filter(|pair| pair.excess >= CLIFF).map(Pair::cells));
    let summary = format!("In {} of {} pairs, one costs {CLIFF} times the other or more.", cliffs.len(), pairs.len());
    println!("{}\n\n{summary} These are estimates from counts, and no timings.", table(HEADINGS, cliffs));
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Draws a case, and sets it beside each of its neighbours.
fn sweep(gpu: &Gpu, preset: &Preset, recipe: &'static Recipe, random: &mut fastrand::Rng) -> Result<Vec<Pair>> {
    let gpu = &preset.handle(gpu);
    let is_fit = |point: &Point| {
        point.case().trace(gpu).is_ok_and(|it| BYTES.contains(&it.cost.bytes()) && it.cost.flops() <= MOST_FLOPS)
    };
    let middle = std::iter::repeat_with(|| Point::draw(recipe, random)).take(10_000).find(is_fit);
    let middle = middle.ok_or_else(|| format!("no draw of {} has a size to sweep", recipe.operation))?;
    let own = Priced::new(gpu, middle.clone(), 1)?;

    let mut pairs = Vec::new();
    for point in middle.neighbours(gpu, random) {
        let mut pair = Pair::new(preset, own.clone(), Priced::new(gpu, point.clone(), 1)?);
        if pair.excess >= CLIFF {
            let closely = |point| Priced::new(gpu, point, CLOSE_SAMPLE);
            pair = Pair::new(preset, closely(middle.clone())?, closely(point)?);
        }
        pairs.push(pair);
    }
    Ok(pairs)
}

/// A case of a recipe, with one of its inputs perhaps stored in another way.
#[derive(Clone)]
struct Point {
    recipe: &'static Recipe,
    sizes: Vec<usize>,
    dtype: DType,
    arranged: Option<(usize, Arrangement)>,
}

impl Point {
    /// Plans change at powers of two, so each size is one, or three times one.
    fn draw(recipe: &'static Recipe, random: &mut fastrand::Rng) -> Self {
        let dtype = [DType::F32, DType::F32, DType::F16, DType::Q4K][random.usize(..4)];
        let size = |name: &&str| {
            let most_bits = match *name {
                "WINDOW" | "SLOTS" => 2,
                "HEAD_SIZE" | "SIDE" | "EXPERTS" => 8,
                _ if recipe.sizes.len() > 2 => 13,
                _ => 22,
            };
            let power = 1 << random.u32(..=most_bits);
            if power >= 4 && random.bool() { power / 4 * 3 } else { power }
        };
        Self { recipe, sizes: recipe.sizes.iter().map(size).collect(), dtype, arranged: None }
    }

    /// Those that `gpu` can plan, of: each size a step larger, each input stored in another way, and f32 in another format.
    fn neighbours(&self, gpu: &Gpu, random: &mut fastrand::Rng) -> Vec<Self> {
        let can_run = |point: &Self| point.case().trace(gpu).is_ok();
        let larger = (0..self.sizes.len()).filter_map(|axis| {
            let grown = |step: usize| {
                let mut point = self.clone();
                point.sizes[axis] += step;
                point
            };
            [1, 2, self.dtype.block_values()].into_iter().map(grown).find(can_run)
        });
        let arranged = (0..self.case().input_count()).flat_map(|input| {
            [Arrangement::Misaligned, Arrangement::Transposed]
                .map(|arrangement| Self { arranged: Some((input, arrangement)), ..self.clone() })
        });
        let mut dtypes = Vec::from_iter(DType::ALL.iter().filter(|it| it.is_float() || it.is_block()));
        random.shuffle(&mut dtypes);
        let others = dtypes.into_iter().filter(|&&dtype| self.dtype == DType::F32 && dtype != DType::F32);
        let reformatted = others.map(|&dtype| Self { dtype, ..self.clone() }).find(can_run);
        larger.chain(arranged.filter(can_run)).chain(reformatted).collect()
    }

    fn case(&self) -> Case {
        let case = (self.recipe.build)(&self.sizes, self.dtype);
        self.arranged.iter().fold(case, |case, &(input, arrangement)| case.with_arranged(input, arrangement))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.recipe.name(&self.sizes, self.dtype))?;
        self.arranged.iter().try_for_each(|(input, arrangement)| write!(f, ", input {input} {arrangement:?}"))
    }
}

#[derive(Clone)]
struct Priced {
    point: Point,
    cost: Cost,
    clocks: f64,
    /// The variants, and the shader that takes longest.
    plan: String,
}

impl Priced {
    fn new(gpu: &Gpu, point: Point, sample: usize) -> Result<Self> {
        let (trace, mut total, mut dearest) = (point.case().trace(gpu)?, 0.0, (0.0, ""));
        for launch in trace.dispatches.chunk_by(|_, next| !next.starts_call()) {
            let clocks = clocks(launch, gpu.capabilities(), sample).map_err(|fault| format!("{point}: {fault}"))?;
            total += clocks;
            if clocks > dearest.0 {
                dearest = (clocks, launch[0].kernel.name());
            }
        }
        let plan = [&trace.chosen()[..], &[dearest.1]].concat().join(" ");
        Ok(Self { point, cost: trace.cost, clocks: total, plan })
    }
}

/// How many times as much `dear` costs as `cheap`, beyond what its FLOPs or its bytes account for.
fn excess(dear: &Priced, cheap: &Priced) -> f64 {
    let growth = [Cost::flops, Cost::bytes].map(|figure| figure(dear.cost) / figure(cheap.cost).max(1.0));
    dear.clocks / cheap.clocks / growth[0].max(growth[1]).max(1.0)
}

struct Pair {
    excess: f64,
    gpu: &'static str,
    dear: Priced,
    cheap: Priced,
}

impl Pair {
    fn new(preset: &Preset, middle: Priced, neighbour: Priced) -> Self {
        // A narrow format may open a faster unit, which is no fault of f32's.
        let is_middle_dearer =
            neighbour.point.dtype == middle.point.dtype && excess(&middle, &neighbour) > excess(&neighbour, &middle);
        let (dear, cheap) = if is_middle_dearer { (middle, neighbour) } else { (neighbour, middle) };
        Self { excess: excess(&dear, &cheap), gpu: preset.name, dear, cheap }
    }

    fn cells(&self) -> Vec<String> {
        let sides = [&self.dear, &self.cheap].into_iter().flat_map(|it| [it.point.to_string(), it.plan.clone()]);
        [format!("{:.1}", self.excess), self.gpu.to_owned()].into_iter().chain(sides).collect()
    }
}
