//! The matmul kernels, their tile sizes, and which is the default for what.

use super::product::{FEW_ROWS, Product};
use super::run::Run;
use crate::DType;
use crate::plan::{Planner, SOFTWARE_LANES, Variant};
use crate::runtime::{Capabilities, Class, Family};

/// A block of outputs.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub rows: usize,
    pub columns: usize,
}

const fn block(rows: usize, columns: usize) -> Block {
    Block { rows, columns }
}

/// A kernel under shaders/matmul, and what a workgroup (`tile`) and an invocation or team (`each`) own in it.
#[derive(Clone, Copy, Debug)]
pub enum Tiling {
    Tiled { tile: Block, each: Block },
    Direct { workgroup: usize, each: Block },
    Teams { workgroup: usize, team: usize, each: Block },
    MatrixUnits { tile: Block, job_columns: usize },
    Stream,
    Small,
}

use Tiling::{Direct, MatrixUnits, Small, Stream, Teams, Tiled};

const fn variant(name: &'static str, settings: Tiling) -> Variant<Tiling> {
    Variant { name, settings }
}

const SOFTWARE_ROW: Tiling = Direct { workgroup: SOFTWARE_LANES, each: block(1, 4) };

static VARIANTS: &[Variant<Tiling>] = &[
    variant("matmul-tiled-128", Tiled { tile: block(128, 128), each: block(8, 8) }),
    variant("matmul-tiled-64", Tiled { tile: block(64, 64), each: block(8, 8) }),
    variant("matmul-tiled-64-light", Tiled { tile: block(64, 64), each: block(4, 4) }),
    variant("matmul-tiled-32", Tiled { tile: block(32, 32), each: block(4, 4) }),
    variant("matmul-units-128", MatrixUnits { tile: block(128, 128), job_columns: 64 }),
    variant("matmul-units-64", MatrixUnits { tile: block(64, 64), job_columns: 32 }),
    variant("matmul-direct-1", Direct { workgroup: 64, each: block(1, 4) }),
    variant("matmul-direct-4", Direct { workgroup: 64, each: block(4, 4) }),
    variant("matmul-direct-16", Direct { workgroup: 64, each: block(16, 4) }),
    variant("matmul-teams-1", Teams { workgroup: 128, team: 32, each: block(1, 2) }),
    variant("matmul-teams-1-short", Teams { workgroup: 64, team: 8, each: block(1, 2) }),
    variant("matmul-teams-4", Teams { workgroup: 64, team: 16, each: block(4, 2) }),
    variant("matmul-teams-16", Teams { workgroup: 64, team: 16, each: block(16, 2) }),
    variant("matmul-small", Small),
    // A software adapter has no registers to run out of.
    variant("matmul-software-stream", Stream),
    variant("matmul-software-1", SOFTWARE_ROW),
    variant("matmul-software-4", Direct { workgroup: SOFTWARE_LANES, each: block(4, 4) }),
    variant("matmul-software-16", Direct { workgroup: SOFTWARE_LANES, each: block(16, 4) }),
    variant("matmul-software-32", Direct { workgroup: SOFTWARE_LANES, each: block(32, 8) }),
];

/// The workgroup of the kernels that give each invocation one quad.
pub const QUADS_WORKGROUP: usize = 64;

impl Tiling {
    /// The outputs of one workgroup, or of one invocation for [`Small`].
    pub fn tile(self) -> Block {
        match self {
            Tiled { tile, .. } | MatrixUnits { tile, .. } => tile,
            Direct { workgroup, each } => block(each.rows, workgroup * each.columns),
            Teams { workgroup, team, each } => block(each.rows, workgroup / team * each.columns),
            Stream => block(1, 96),
            Small => block(1, 4),
        }
    }

    pub fn workgroup(self, capabilities: &Capabilities) -> usize {
        match self {
            Tiled { tile, each } => tile.rows / each.rows * (tile.columns / each.columns),
            Direct { workgroup, .. } | Teams { workgroup, .. } => workgroup,
            // One subgroup a job, at the likeliest width. Metal reports a range for every GPU, and Apple's is 32.
            MatrixUnits { tile, job_columns } => {
                let widest = capabilities.subgroups.map_or(32, |(_, widest)| widest as usize);
                let width = if capabilities.family == Family::Apple { 32 } else { widest };
                (tile.rows / 32 * (tile.columns / job_columns) * width).max(64)
            }
            Stream => SOFTWARE_LANES,
            Small => QUADS_WORKGROUP,
        }
    }

    pub fn is_for_software(self) -> bool {
        matches!(self, Direct { workgroup: SOFTWARE_LANES, .. })
    }

    /// Whether the kernel can do a norm and a gate too.
    pub fn takes_layers(self) -> bool {
        matches!(self, Teams { each: Block { rows: 1, columns: 2 }, .. } | Stream)
    }

    /// The kernel for a piece of the product that this was chosen for. A cut may leave a piece out of step with runs.
    pub fn for_piece(self, piece: &Product) -> Self {
        match self {
            Stream if Run::of(piece.b.dtype).stretch(piece).is_none() => SOFTWARE_ROW,
            _ => self,
        }
    }

    /// The steps of depth that [`Tiled`] stages at a time.
    pub fn staged_depth(product: &Product) -> usize {
        if product.b_in_chunks() { 32 } else { 16 }
    }

    /// The tiles that cover the product's output.
    pub fn tile_count(self, product: &Product) -> usize {
        product.batches() * product.rows().div_ceil(self.tile().rows) * product.columns().div_ceil(self.tile().columns)
    }

    pub fn invocations(self, product: &Product, capabilities: &Capabilities) -> usize {
        self.tile_count(product) * if matches!(self, Small) { 1 } else { self.workgroup(capabilities) }
    }

    /// The invocations that keep the device busy. One with many sums in flight counts for more.
    pub fn invocations_to_fill(self, capabilities: &Capabilities) -> usize {
        let is_heavy = capabilities.is_software() || matches!(self, Tiled { .. } | MatrixUnits { .. });
        capabilities.heuristics().invocations_to_fill / if is_heavy { 8 } else { 2 }
    }

    fn workgroup_bytes(self, product: &Product) -> usize {
        match self {
            Tiled { tile, .. } => 4 * Self::staged_depth(product) * (tile.rows + tile.columns),
            Teams { workgroup, .. } => 4 * 16 * workgroup,
            // Both operands as padded f16, and a square of 16 x 16 sums for each job.
            MatrixUnits { tile, job_columns } => {
                2 * 40 * (tile.rows + tile.columns) + 1024 * (tile.rows / 32) * (tile.columns / job_columns)
            }
            Direct { .. } | Stream | Small => 0,
        }
    }

    /// Whether the kernel can run the product on this device, and stands some chance of being the fastest.
    fn suits(self, product: &Product, capabilities: &Capabilities) -> bool {
        let (rows, tile) = (product.rows(), self.tile());
        // Blocks that do not run along the depth are decoded value by value, which only staging makes bearable.
        let is_readable = !product.b.dtype.is_block() || product.b_in_chunks();
        let is_near_tile = tile.rows <= 4 * rows && rows <= 4 * tile.rows;
        let is_half_full = 2 * rows > tile.rows && 2 * product.columns() > tile.columns;
        let fits_shape = match self {
            Tiled { .. } => tile.rows == 32 || is_half_full,
            MatrixUnits { .. } => {
                let is_apt = is_half_full || (tile.rows == 64 && rows > 4);
                capabilities.matrix_tile.is_some() && product.may_use_f16() && is_apt
            }
            // With a whole chunk unrolled, the tallest tile would take minutes to compile.
            Direct { .. } if self.is_for_software() => {
                let tallest = if product.b.dtype.is_block() { 16 } else { 32 };
                let is_apt = tile.rows <= tallest && (is_near_tile || (tile.rows == tallest && rows > tallest));
                capabilities.is_software() && is_readable && is_apt
            }
            Direct { .. } => is_near_tile && !product.b.dtype.is_block(),
            Teams { .. } => is_near_tile && is_readable && product.b_along_depth(),
            Stream => {
                let can_read = Run::of(product.b.dtype).stretch(product).is_some();
                capabilities.scalar_loads && capabilities.is_one_subgroup(SOFTWARE_LANES) && rows == 1 && can_read
            }
            Small => !product.b.dtype.is_block() && (rows * product.columns() <= 4096 || product.depth() <= 16),
        };
        fits_shape
            && self.workgroup(capabilities) <= capabilities.max_workgroup_size as usize
            && self.workgroup_bytes(product) <= capabilities.max_workgroup_bytes as usize
    }
}

/// The kernel to run `product` with.
pub fn choose(planner: &mut Planner<'_>, product: &Product) -> Tiling {
    let capabilities = planner.capabilities;
    let mut defaults = defaults(product, capabilities);
    defaults.push("matmul-tiled-32");
    *planner.choose(class(product), VARIANTS, |tiling| tiling.suits(product, capabilities), &defaults)
}

/// The case that stands for `product` in the tuner.
fn class(product: &Product) -> Class {
    let (a, b) = (product.a.dtype, product.b.dtype);
    let sizes = [product.batches(), product.rows(), product.columns(), product.depth()];
    let operation = match product.b_along_depth() {
        along_depth if product.may_use_f16() && product.rows() > 4 && (along_depth || a != b || b == DType::F32) => {
            "mixed"
        }
        _ if product.batches() > 1 && !b.is_block() => return Class::new("batched", &sizes, &[b]),
        true => "linear",
        false => "matmul",
    };
    Class::new(operation, &sizes[1..], &[b])
}

/// The variants to prefer, best first. Those that do not suit the product are passed over.
fn defaults(product: &Product, capabilities: &Capabilities) -> Vec<&'static str> {
    let (rows, columns, depth) = (product.rows(), product.columns(), product.depth());
    let mut names = Vec::new();
    if (rows * columns <= 256 && depth <= 64) || depth <= 2 {
        names.push("matmul-small");
    }
    if capabilities.is_software() {
        names.extend(match rows {
            1 => &["matmul-software-stream", "matmul-software-1"][..],
            2..=8 => &["matmul-software-4"],
            9..=FEW_ROWS => &["matmul-software-16"],
            _ => &["matmul-software-32", "matmul-software-16"],
        });
        return names;
    }
    // Up to a chunk for each member of a wide team, narrow teams waste fewer invocations.
    let is_short = depth < if product.b_in_chunks() { 2048 } else { 512 };
    match rows {
        1 if is_short => names.extend(["matmul-teams-1-short", "matmul-direct-1"]),
        1 => names.extend(["matmul-teams-1", "matmul-direct-1"]),
        2..=4 => names.extend(["matmul-teams-4", "matmul-direct-4"]),
        5..=FEW_ROWS => names.extend(["matmul-teams-16", "matmul-direct-16"]),
        _ => {
            // Intel's and mobile GPUs give an invocation too few registers for 64 sums.
            let tiles: &[_] = match capabilities.family {
                Family::Nvidia | Family::Amd if capabilities.discrete => &[
                    "matmul-units-128",
                    "matmul-units-64",
                    "matmul-tiled-128",
                    "matmul-tiled-64",
                    "matmul-tiled-64-light",
                ],
                Family::Nvidia | Family::Amd | Family::Apple => {
                    &["matmul-units-64", "matmul-tiled-64", "matmul-tiled-64-light"]
                }
                _ => &["matmul-units-64", "matmul-tiled-64-light"],
            };
            let settings =
                |name: &str| VARIANTS.iter().find(|variant| variant.name == name).map(|variant| variant.settings);
            names.extend(
                tiles.iter().filter(|name| settings(name).is_some_and(|tiling| pays(tiling, product, capabilities))),
            );
        }
    }
    names
}

/// Whether a large tile is worth it: the output fills most of its tiles, and those fill the device.
fn pays(tiling: Tiling, product: &Product, capabilities: &Capabilities) -> bool {
    let tile = tiling.tile();
    let is_mostly_output = 3 * product.out.len() >= 2 * tiling.tile_count(product) * tile.rows * tile.columns;
    // Matrix units are several times as fast, so their smallest tile pays even when it is half empty.
    let is_smallest_for_units = matches!(tiling, MatrixUnits { .. }) && tile.rows == 64;
    let is_enough = tiling.invocations(product, capabilities) >= tiling.invocations_to_fill(capabilities);
    is_smallest_for_units || (is_mostly_output && is_enough)
}
