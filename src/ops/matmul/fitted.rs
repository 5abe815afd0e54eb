//! What a matmul kernel says about itself, once it is fitted to a product and a device.

use super::narrow::can_narrow;
use super::product::Product;
use crate::Precision;
use crate::plan::Variant;
use crate::runtime::{Capabilities, Constant, Suspect};

/// A block of outputs.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub rows: usize,
    pub columns: usize,
}

pub const fn block(rows: usize, columns: usize) -> Block {
    Block { rows, columns }
}

impl Block {
    /// The tiles of this size that cover the product's output.
    pub fn count_in(self, product: &Product) -> usize {
        product.batches() * product.rows().div_ceil(self.rows) * product.columns().div_ceil(self.columns)
    }

    /// Whether the product has about as many rows, to within a factor of four.
    pub fn is_as_tall_as(self, product: &Product) -> bool {
        self.rows <= 4 * product.rows() && product.rows() <= 4 * self.rows
    }

    /// Whether the product fills more than half of it each way.
    pub fn is_half_filled_by(self, product: &Product) -> bool {
        2 * product.rows() > self.rows && 2 * product.columns() > self.columns
    }

    /// Matrix units and integer dots are several times as fast, so their small tiles may pay when they are mostly empty.
    pub fn suits_a_faster_unit(self, product: &Product) -> bool {
        match self.rows {
            ..64 => (5..=4 * self.rows).contains(&product.rows()),
            64 => product.rows() > 4,
            _ => self.is_half_filled_by(product),
        }
    }
}

/// A kernel's variants. Each gives `None` if it cannot run the product there, or stands no chance of being the fastest.
pub type Variants = &'static [Variant<Fit>];
pub type Fit = fn(&Product, &Capabilities) -> Option<Fitted>;

/// How a kernel reads an operand.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Whether its quads run along the depth. `None` follows the way that the operand is stored.
    pub along_depth: Option<bool>,
    /// Whether it loads a quad at once where the operand allows that.
    pub in_quads: bool,
}

impl Reading {
    pub const AS_STORED: Self = Self { along_depth: None, in_quads: true };
    pub const ALONG_DEPTH: Self = Self { along_depth: Some(true), in_quads: true };
}

/// The form in which a kernel takes `a`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activations {
    /// As it is, or as f32 after a norm.
    Floats,
    /// As f16, with a scale for each row.
    ScaledF16,
    /// As signed bytes, with a scale for each chunk of 32.
    Bytes,
}

impl Activations {
    /// The form for a kernel that multiplies f16, if the product has one.
    pub fn as_f16(product: &Product, device: &Capabilities) -> Option<Self> {
        match () {
            () if product.a_fits_f16() => Some(Self::Floats),
            () if can_narrow(product, device) => Some(Self::ScaledF16),
            // The kernel then rounds them itself, which only `Mixed` has the range for.
            () => (product.precision == Precision::Mixed).then_some(Self::Floats),
        }
    }
}

/// All that planning needs to know of a kernel.
#[derive(Clone, Debug)]
pub struct Fitted {
    pub shader: &'static str,
    /// The constants that only this shader has.
    pub constants: Vec<(&'static str, Constant)>,
    pub workgroup: usize,
    pub workgroup_bytes: usize,
    /// The outputs that `find_tile` hands out together.
    pub tile: Block,
    /// 1 where a workgroup shares a tile, and `workgroup` where each invocation has its own.
    pub tiles_a_workgroup: usize,
    /// The depth that its invocations take in one step. A part of a split depth is a multiple of it, or some would idle.
    pub depth_step: usize,
    /// The least depth that is worth a workgroup of its own, which is a few waits for memory. It is a power of two.
    pub least_part: usize,
    pub a: Reading,
    pub b: Reading,
    /// Whether it stores four columns at once.
    pub stores_quads: bool,
    /// Whether it can do a norm and a gate too.
    pub takes_layers: bool,
    /// Whether it can do the products of other weights beside `b`.
    pub takes_neighbours: bool,
    pub activations: Activations,
    /// What it relies on that some drivers get wrong.
    pub suspect: Option<Suspect>,
    /// Whether an invocation has so many sums in flight that fewer of them keep the device busy.
    pub is_heavy: bool,
    /// Whether it ignores what a last quad has past the end. Large operands of odd sizes are then worth aligning.
    pub takes_short_quads: bool,
    /// Whether it gains if each workgroup reads on from where the one before stopped.
    pub reads_in_strips: bool,
    /// Fits it again to each piece that the product is cut into, if its constants depend on where a piece starts.
    pub refit: Option<fn(&Product, &Capabilities) -> Fitted>,
}

impl Fitted {
    /// A kernel whose workgroup shares a `tile`, reads the operands as they are stored, and does nothing special.
    pub fn new(shader: &'static str, workgroup: usize, tile: Block) -> Self {
        Self {
            shader,
            constants: Vec::new(),
            workgroup,
            workgroup_bytes: 0,
            tile,
            tiles_a_workgroup: 1,
            depth_step: 1,
            least_part: 256,
            // A quad across fewer than four rows would reach into other tiles.
            a: if tile.rows < 4 { Reading::ALONG_DEPTH } else { Reading::AS_STORED },
            b: Reading::AS_STORED,
            stores_quads: true,
            takes_layers: false,
            takes_neighbours: false,
            activations: Activations::Floats,
            suspect: None,
            is_heavy: false,
            takes_short_quads: false,
            reads_in_strips: false,
            refit: None,
        }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Constant>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// Whether it multiplies on matrix units or by integer dots.
    pub fn uses_a_faster_unit(&self) -> bool {
        matches!(self.suspect, Some(Suspect::MatrixUnits | Suspect::IntegerDots))
    }

    /// How many times over the device could run the product's invocations at once. 0 is a busy device.
    pub fn idle_ratio(&self, product: &Product, capabilities: &Capabilities) -> usize {
        self.invocations_to_fill(capabilities) / self.invocations(product)
    }

    pub fn fills_the_device(&self, product: &Product, capabilities: &Capabilities) -> bool {
        self.invocations(product) >= self.invocations_to_fill(capabilities)
    }

    fn invocations(&self, product: &Product) -> usize {
        self.tile.count_in(product) * (self.workgroup / self.tiles_a_workgroup)
    }

    fn invocations_to_fill(&self, capabilities: &Capabilities) -> usize {
        capabilities.invocations_to_fill() / if self.is_heavy { 8 } else { 2 }
    }
}
