//! What a device can do, as plain data, so that planning needs no device.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use super::family::{Family, has_integer_dots};
use super::heuristics::Heuristics;
use super::workarounds::{Workarounds, has_scalar_loads};
use crate::Cost;
use crate::specs::{Identity, Spec, Table};

/// The features and limits that plans must respect.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    pub family: Family,
    pub discrete: bool,
    /// The f32 lanes, if the table of datasheets has this GPU. wgpu gives no count of cores.
    pub lanes: Option<u32>,
    /// The narrowest and widest subgroup. A pipeline may get any width between, so kernels assume none.
    pub subgroups: Option<(u32, u32)>,
    pub f16: bool,
    pub f64: bool,
    pub int64: bool,
    /// Whether this is a software adapter with 64-bit integers, on which a load that all lanes share is one scalar load.
    pub scalar_loads: bool,
    /// The side of the largest square matrix-unit tile that multiplies f16 into f32.
    pub matrix_tile: Option<u32>,
    /// Whether tiles of that side multiply f32 too.
    pub f32_fragments: bool,
    /// Whether one instruction multiplies four pairs of bytes.
    pub integer_dots: bool,
    pub timestamps: bool,
    pub max_buffer_bytes: u64,
    pub max_binding_bytes: u64,
    pub binding_alignment: u64,
    pub max_workgroup_bytes: u32,
    pub max_workgroup_size: u32,
    /// The most workgroups in one dispatch.
    pub max_groups: u32,
    pub workarounds: Workarounds,
}

impl Capabilities {
    /// WebGPU's default limits with no optional feature: the least that any device offers.
    pub const WEBGPU: Self = Self {
        family: Family::Unknown,
        discrete: false,
        lanes: None,
        subgroups: None,
        f16: false,
        f64: false,
        int64: false,
        scalar_loads: false,
        matrix_tile: None,
        f32_fragments: false,
        integer_dots: false,
        timestamps: false,
        max_buffer_bytes: 256 << 20,
        max_binding_bytes: 128 << 20,
        binding_alignment: 256,
        max_workgroup_bytes: 16 << 10,
        max_workgroup_size: 256,
        max_groups: 65_535,
        workarounds: Workarounds::NONE,
    };

    /// The most loop iterations that one invocation may run, over all its loops. Older lavapipe silently ends
    /// loops at 65,535, and a real GPU's watchdog wants a bound too.
    pub const MAX_ITERATIONS: usize = 60_000;

    pub(crate) fn of(adapter: &wgpu::Adapter, features: wgpu::Features, limits: &wgpu::Limits) -> Self {
        use wgpu::{CooperativeScalarType as Scalar, Features};
        let info = adapter.get_info();
        let workarounds = Workarounds::of(&info, features);
        let features = features.difference(workarounds.unusable_features());
        let subgroups = features.contains(Features::SUBGROUP);
        let f16 = features.contains(Features::SHADER_F16);
        let matrix_units = subgroups && f16 && features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);
        let largest_tile = |operands: Scalar| {
            (adapter.cooperative_matrix_properties().iter())
                .filter(|tile| matrix_units && tile.ab_type == operands && tile.cr_type == Scalar::F32)
                .filter(|tile| {
                    tile.m_size == tile.n_size && tile.n_size == tile.k_size && matches!(tile.k_size, 8 | 16)
                })
                .map(|tile| tile.k_size)
                .max()
        };
        let (family, matrix_tile) = (Family::of(&info), largest_tile(Scalar::F16));
        // Metal reports 4 to 64 whatever the GPU, and Apple documents that its own have 32.
        let widths = if family == Family::Apple { (32, 32) } else { (info.subgroup_min_size, info.subgroup_max_size) };
        Self {
            family,
            discrete: info.device_type == wgpu::DeviceType::DiscreteGpu && family != Family::Software,
            lanes: (family != Family::Software).then(|| listed_lanes(&info)).flatten(),
            subgroups: subgroups.then_some(widths),
            f16,
            f64: features.contains(Features::SHADER_F64),
            int64: features.contains(Features::SHADER_INT64),
            scalar_loads: has_scalar_loads(&info, features),
            matrix_tile,
            f32_fragments: matrix_tile.is_some() && largest_tile(Scalar::F32) == matrix_tile,
            integer_dots: has_integer_dots(&info, features),
            timestamps: features.contains(Features::TIMESTAMP_QUERY),
            max_buffer_bytes: limits.max_buffer_size,
            // Byte offsets within a binding then fit an i32.
            max_binding_bytes: limits.max_storage_buffer_binding_size.min(i32::MAX as u64),
            binding_alignment: limits.min_storage_buffer_offset_alignment.into(),
            max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
            max_workgroup_size: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
            max_groups: limits.max_compute_workgroups_per_dimension,
            workarounds,
        }
    }

    /// The numbers that suit this kind of device.
    pub fn heuristics(&self) -> &'static Heuristics {
        Heuristics::of(self.family, self.discrete)
    }

    /// About how many invocations keep the device busy.
    pub fn invocations_to_fill(&self) -> usize {
        /// What current GPUs can hold at once: 12 on NVIDIA's, 14 on Intel's and 16 on AMD's.
        const INVOCATIONS_A_LANE: usize = 12;
        self.lanes.map_or(self.heuristics().invocations_to_fill, |lanes| INVOCATIONS_A_LANE * lanes as usize)
    }

    /// Whether shaders run on the CPU. It chooses between lists of kernels; a number belongs in [`Heuristics`].
    pub fn is_software(&self) -> bool {
        self.family == Family::Software
    }

    /// Whether a workgroup of `size` is one subgroup, at every width that the driver may choose.
    pub fn is_one_subgroup(&self, size: usize) -> bool {
        self.subgroups.is_some_and(|(narrowest, _)| size <= narrowest as usize)
    }

    /// Whether workgroups of `size` may run, and could be fast.
    pub fn suits_workgroup(&self, size: usize) -> bool {
        (self.heuristics().min_workgroup..=self.max_workgroup_size as usize).contains(&size)
    }

    /// Whether a workgroup of `size` that declares `bytes` of memory is within the limits.
    pub fn has_room_for(&self, size: usize, bytes: usize) -> bool {
        size <= self.max_workgroup_size as usize && bytes <= self.max_workgroup_bytes as usize
    }

    /// Whether kernels should load quads as 64-bit words.
    pub fn prefers_wide_loads(&self) -> bool {
        self.heuristics().loads_by_component && self.int64
    }

    /// How long `cost` takes on a slow device of this kind. Submissions are cut by this estimate.
    pub fn estimated_seconds(&self, cost: Cost) -> f64 {
        let heuristics = self.heuristics();
        f64::max(cost.flops() / heuristics.slow_flops_per_s, cost.bytes() / heuristics.slow_bytes_per_s)
    }
}

/// The most lanes of any part that the adapter may be.
fn listed_lanes(info: &wgpu::AdapterInfo) -> Option<u32> {
    let identity = Identity::new(&info.name).vendor_id(info.vendor).device_id(info.device);
    Table::builtin().identify(&identity).candidates().iter().filter_map(Spec::fp32_lanes).max()
}
