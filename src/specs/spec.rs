use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::name::{Detail, Name};
use super::{Memory, formulas};

/// Where a GPU is fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Form {
    /// A graphics card.
    Desktop,
    /// A laptop's discrete GPU.
    Laptop,
    /// Part of a processor, sharing its memory.
    Integrated,
    /// A server's accelerator.
    #[serde(alias = "datacentre")]
    Datacenter,
    /// A rack of GPUs, whose figures are totals.
    Rack,
}

impl fmt::Display for Form {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A number format that matrix units multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum MatrixFormat {
    /// Double precision.
    F64,
    /// TensorFloat-32.
    TF32,
    /// Half precision.
    F16,
    /// bfloat16.
    BF16,
    /// 8-bit floats.
    F8,
    /// 4-bit floats (NVFP4).
    F4,
    /// 8-bit integers.
    I8,
}

impl MatrixFormat {
    /// Every format, widest first.
    pub const ALL: &[Self] = &[Self::F64, Self::TF32, Self::F16, Self::BF16, Self::F8, Self::F4, Self::I8];

    /// The lower-case name, such as `bf16`.
    pub fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::TF32 => "tf32",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F8 => "f8",
            Self::F4 => "f4",
            Self::I8 => "i8",
        }
    }
}

/// One row of a [`Table`](super::Table): a GPU's figures as listed, in base units. `None` means not listed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spec {
    pub(super) name: String,
    pub(super) parsed: Name,
    pub(super) vendor: Option<String>,
    pub(super) architecture: Option<String>,
    pub(super) form: Option<Form>,
    pub(super) fp32_lanes: Option<u32>,
    pub(super) boost_hz: Option<f64>,
    /// A laptop part's boost clock at its lowest and highest power limit.
    pub(super) boost_range_hz: Option<(f64, f64)>,
    pub(super) power_range_watts: Option<(f64, f64)>,
    pub(super) fp32: Option<f64>,
    pub(super) fp64: Option<f64>,
    pub(super) dense_matrix: BTreeMap<MatrixFormat, f64>,
    pub(super) structured_sparsity: bool,
    pub(super) memory_type: Option<String>,
    pub(super) memory_bytes: Vec<u64>,
    /// Whether the capacity is the whole machine's, of which the GPU may use some part.
    pub(super) memory_is_shared: bool,
    pub(super) bus_bits: Option<u32>,
    pub(super) pin_bits_per_s: Option<f64>,
    pub(super) bandwidth: Option<f64>,
    pub(super) least_bandwidth: Option<f64>,
    pub(super) best_memory: Option<Memory>,
    pub(super) cache_bytes: Option<u64>,
    pub(super) nvlink: Option<f64>,
    pub(super) source: String,
}

impl Spec {
    /// The name, which [`Table::find`](super::Table::find) resolves to this row alone.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The maker.
    pub fn vendor(&self) -> Option<&str> {
        self.vendor.as_deref()
    }

    /// The architecture, such as `RDNA 3`.
    pub fn architecture(&self) -> Option<&str> {
        self.architecture.as_deref()
    }

    /// Where the GPU is fitted.
    pub fn form(&self) -> Option<Form> {
        self.form
    }

    /// The memory's peak bandwidth.
    pub fn bandwidth_bytes_per_s(&self) -> Option<f64> {
        self.bandwidth
    }

    /// The bandwidth of a laptop part's slowest version, if it is also sold with slower memory than the listed one.
    #[doc(hidden)]
    pub fn least_bandwidth_bytes_per_s(&self) -> Option<f64> {
        self.least_bandwidth
    }

    /// The fastest and widest memory that an integrated GPU's chip takes, where the machine's maker chooses it.
    #[doc(hidden)]
    pub fn best_memory(&self) -> Option<&Memory> {
        self.best_memory.as_ref()
    }

    /// The lowest and the highest power limit that a laptop's maker may set.
    #[doc(hidden)]
    pub fn power_range_watts(&self) -> Option<(f64, f64)> {
        self.power_range_watts
    }

    /// The FP32 rate as listed. [`Datasheet::f32_flops_per_s`](super::Datasheet::f32_flops_per_s) widens it to what
    /// power limits and dual issue allow.
    pub fn f32_flops_per_s(&self) -> Option<f64> {
        self.fp32
    }

    /// The FP64 rate outside the matrix units.
    pub fn f64_flops_per_s(&self) -> Option<f64> {
        self.fp64
    }

    /// The matrix units' rate on dense matrices, which is the one that a roofline uses.
    pub fn dense_matrix_flops_per_s(&self, format: MatrixFormat) -> Option<f64> {
        self.dense_matrix.get(&format).copied()
    }

    /// The rate that vendors quote for matrices with two zeros in every four values: twice the dense one.
    pub fn sparse_matrix_flops_per_s(&self, format: MatrixFormat) -> Option<f64> {
        let dense = self.dense_matrix_flops_per_s(format)?;
        (self.structured_sparsity && format != MatrixFormat::F64).then_some(2.0 * dense)
    }

    /// The kind of memory, such as `GDDR6X`.
    pub fn memory_type(&self) -> Option<&str> {
        self.memory_type.as_deref()
    }

    /// Each capacity that the part is sold with, smallest first. Empty where it is not listed.
    pub fn memory_bytes(&self) -> &[u64] {
        &self.memory_bytes
    }

    /// The memory bus's width.
    pub fn bus_bits(&self) -> Option<u32> {
        self.bus_bits
    }

    /// The last-level cache's size.
    pub fn cache_bytes(&self) -> Option<u64> {
        self.cache_bytes
    }

    /// NVLink's bandwidth, with both directions added.
    pub fn nvlink_bytes_per_s(&self) -> Option<f64> {
        self.nvlink
    }

    /// Where the figures come from.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn fp32_lanes(&self) -> Option<u32> {
        self.fp32_lanes
    }

    /// The clock at a laptop part's lowest and highest power limit, over the clock that its rates are listed for.
    pub(super) fn clock_shares(&self) -> (f64, f64) {
        let range = self.boost_range_hz.zip(self.boost_hz);
        range.map_or((1.0, 1.0), |((low, high), listed)| ((low / listed).min(1.0), (high / listed).max(1.0)))
    }

    /// Whether the range of its FP32 rate is one over power limits.
    pub(crate) fn has_clock_range(&self) -> bool {
        self.boost_range_hz.is_some()
    }

    /// Whether a lane can start two multiply-adds a clock, which only some code achieves.
    pub(super) fn dual_issue(&self) -> bool {
        self.architecture().is_some_and(|name| name.starts_with("RDNA 3") || name.starts_with("RDNA 4"))
    }

    /// Whether the listed f16 matrix rate assumes f16 sums, and is halved by f32 sums.
    pub(super) fn matrix_rate_needs_f16_sums(&self) -> bool {
        self.architecture.is_some() && self.name.starts_with("GeForce")
    }

    pub(super) fn fp32_range(&self) -> Option<(f64, f64)> {
        let listed = self.fp32?;
        Some(match (self.fp32_lanes, self.boost_hz, self.boost_range_hz) {
            (Some(lanes), _, Some((low, high))) => {
                (formulas::fp32_flops(lanes, low).min(listed), formulas::fp32_flops(lanes, high).max(listed))
            }
            // Most such rows list the dual-issue rate, and a few the single-issue one.
            (Some(lanes), Some(clock), _) if self.dual_issue() => {
                let listed_dual = listed > 1.5 * formulas::fp32_flops(lanes, clock);
                if listed_dual { (listed / 2.0, listed) } else { (listed, 2.0 * listed) }
            }
            _ => (listed, listed),
        })
    }

    /// Whether this row has the model that `name` gives, and contradicts none of its details.
    pub(super) fn fits(&self, name: &Name) -> bool {
        let vendors_agree = self.parsed.vendor.zip(name.vendor).is_none_or(|(ours, theirs)| ours == theirs);
        let laptop = self.form == Some(Form::Laptop);
        // Since the RTX 30 series the driver says "Laptop GPU". Before it, laptops reported the desktop name.
        let would_say_laptop = self.parsed.mentions("laptop gpu");
        vendors_agree
            && self.parsed.model == name.model
            && (!would_say_laptop || name.detail(Detail::Form).is_some())
            && name.details.iter().all(|(&detail, value)| match (detail, self.parsed.detail(detail)) {
                (Detail::Form, _) => self.form == Some(Form::Integrated) || laptop == (value == "laptop"),
                (_, Some(ours)) => ours == value,
                (Detail::Capacity, None) => self.memory_bytes.is_empty() || self.has_capacity(value),
                (Detail::MemoryType, None) => self.memory_type().is_none_or(|ours| same_memory(ours, value)),
                (_, None) => true,
            })
    }

    /// This row, with only the capacity that `name` states.
    pub(super) fn narrowed_to(&self, name: &Name) -> Self {
        let mut spec = self.clone();
        if let Some(capacity) = name.detail(Detail::Capacity) {
            spec.memory_bytes.retain(|bytes| (bytes >> 30).to_string() == capacity);
        }
        spec
    }

    fn has_capacity(&self, gigabytes: &str) -> bool {
        self.memory_bytes.iter().any(|bytes| (bytes >> 30).to_string() == gigabytes)
    }
}

/// Sources disagree on whether a part has HBM2 or HBM2e, so the `e` is ignored.
fn same_memory(listed: &str, stated: &str) -> bool {
    listed.trim_end_matches('e').eq_ignore_ascii_case(stated.trim_end_matches('e'))
}
