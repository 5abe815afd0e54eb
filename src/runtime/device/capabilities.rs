//! What a device can do, as plain data, so that planning needs no device.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use crate::Cost;
use crate::runtime::{AdapterKind};

/// A group of adapters that share default kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Nvidia,
    Amd,
    Intel,
    Apple,
    /// Adreno, Mali and PowerVR.
    Mobile,
    /// A GPU whose vendor is not known, as in a browser.
    Unknown,
    /// A driver that runs on the CPU.
    Software,
}

impl Family {
    fn of(info: &wgpu::AdapterInfo, kind: AdapterKind) -> Self {
        // Metal and GL give no vendor id, so the name counts too.
        const VENDORS: [(Family, &[u32], &[&str]); 5] = [
            (Family::Nvidia, &[0x10de], &["nvidia"]),
            (Family::Amd, &[0x1002], &["amd", "radeon"]),
            (Family::Intel, &[0x8086], &["intel"]),
            (Family::Apple, &[0x106b], &["apple"]),
            (Family::Mobile, &[0x5143, 0x13b5, 0x1010], &["adreno", "mali", "powervr"]),
        ];
        if kind == AdapterKind::Software {
            return Self::Software;
        }
        let name = info.name.to_lowercase();
        (VENDORS.iter())
            .find(|(_, ids, words)| ids.contains(&info.vendor) || words.iter().any(|word| name.contains(word)))
            .map_or(Self::Unknown, |vendor| vendor.0)
    }
}

/// Lavapipe offers cooperative matrices at any subgroup width, but has them only at 8. At 4 it refuses to open a
/// device with them, and at 16 its compiler crashes on a multiply-add.
pub(crate) fn has_faulty_matrix_units(info: &wgpu::AdapterInfo) -> bool {
    info.name.starts_with("llvmpipe") && info.subgroup_max_size != 8
}

/// Lavapipe's compiler tells which addresses all lanes share. That was measured on Mesa 26, and Mesa 22 does not.
fn has_scalar_loads(info: &wgpu::AdapterInfo) -> bool {
    let major = info.driver_info.strip_prefix("Mesa ").and_then(|version| version.split('.').next()?.parse().ok());
    info.name.starts_with("llvmpipe") && major.is_some_and(|major: u32| major >= 26)
}

/// With AVX-512, LLVM loads for all lanes with one instruction. Without it, on AMD and Arm, each lane has a plain load.
fn has_gather_instructions() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The features and limits that plans must respect.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    pub family: Family,
    pub discrete: bool,
    /// The narrowest and widest subgroup. A pipeline may get any width between, so kernels assume none.
    pub subgroups: Option<(u32, u32)>,
    pub f16: bool,
    pub f64: bool,
    pub int64: bool,
    /// Whether this is a software adapter with 64-bit integers, on which a load that all lanes share is one scalar load.
    pub scalar_loads: bool,
    /// Whether other loads are gathers there, which need shaders/common/touch.wgsl.
    pub needs_touches: bool,
    /// The side of the largest square matrix-unit tile that multiplies f16 into f32.
    pub matrix_tile: Option<u32>,
    pub timestamps: bool,
    pub max_buffer_bytes: u64,
    pub max_binding_bytes: u64,
    pub binding_alignment: u64,
    pub max_workgroup_bytes: u32,
    pub max_workgroup_size: u32,
    /// The most workgroups in one dispatch.
    pub max_groups: u32,
}

impl Capabilities {
    /// WebGPU's default limits with no optional feature: the least that any device offers.
    pub const WEBGPU: Self = Self {
        family: Family::Unknown,
        discrete: false,
        subgroups: None,
        f16: false,
        f64: false,
        int64: false,
        scalar_loads: false,
        needs_touches: false,
        matrix_tile: None,
        timestamps: false,
        max_buffer_bytes: 256 << 20,
        max_binding_bytes: 128 << 20,
        binding_alignment: 256,
        max_workgroup_bytes: 16 << 10,
        max_workgroup_size: 256,
        max_groups: 65_535,
    };

    /// The most loop iterations that one invocation may run, over all its loops. Older lavapipe silently ends
    /// loops at 65,535, and a real GPU's watchdog wants a bound too.
    pub const MAX_ITERATIONS: usize = 60_000;

    pub(crate) fn of(
        adapter: &wgpu::Adapter,
        kind: AdapterKind,
        features: wgpu::Features,
        limits: &wgpu::Limits,
    ) -> Self {
        use wgpu::{CooperativeScalarType as Scalar, Features};
        let info = adapter.get_info();
        // Browsers want a directive for subgroups that naga rejects, so they get the kernels without.
        let subgroups = features.contains(Features::SUBGROUP) && info.backend != wgpu::Backend::BrowserWebGpu;
        let f16 = features.contains(Features::SHADER_F16);
        let int64 = features.contains(Features::SHADER_INT64);
        let matrix_units = subgroups && f16 && features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);
        let matrix_units = matrix_units && !has_faulty_matrix_units(&info);
        let matrix_tile = (adapter.cooperative_matrix_properties().iter())
            .filter(|tile| matrix_units && tile.ab_type == Scalar::F16 && tile.cr_type == Scalar::F32)
            .filter(|tile| tile.m_size == tile.n_size && tile.n_size == tile.k_size && matches!(tile.k_size, 8 | 16))
            .map(|tile| tile.k_size)
            .max();
        Self {
            family: Family::of(&info, kind),
            discrete: kind == AdapterKind::Discrete,
            subgroups: subgroups.then_some((info.subgroup_min_size, info.subgroup_max_size)),
            f16,
            f64: features.contains(Features::SHADER_F64),
            int64,
            scalar_loads: int64 && has_scalar_loads(&info),
            needs_touches: int64 && has_scalar_loads(&info) && has_gather_instructions(),
            matrix_tile,
            timestamps: features.contains(Features::TIMESTAMP_QUERY),
            max_buffer_bytes: limits.max_buffer_size,
            // Byte offsets within a binding then fit an i32.
            max_binding_bytes: limits.max_storage_buffer_binding_size.min(i32::MAX as u64),
            binding_alignment: limits.min_storage_buffer_offset_alignment.into(),
            max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
            max_workgroup_size: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
            max_groups: limits.max_compute_workgroups_per_dimension,
        }
    }

    pub fn is_software(&self) -> bool {
        self.family == Family::Software
    }

    /// Whether a workgroup of `size` is one subgroup, at every width that the driver may choose.
    pub fn is_one_subgroup(&self, size: usize) -> bool {
        self.subgroups.is_some_and(|(narrowest, _)| size <= narrowest as usize)
    }

    /// Whether workgroups of `size` may run, and could be fast. A few invocations leave most of a GPU's lanes idle.
    pub fn suits_workgroup(&self, size: usize) -> bool {
        size <= self.max_workgroup_size as usize && (size > 8 || self.is_software())
    }

    /// About how many invocations keep the device busy. wgpu gives no core count, so this errs high.
    pub fn invocations_to_fill(&self) -> usize {
        match self.family {
            Family::Software => 512,
            _ if self.discrete => 128 << 10,
            Family::Apple => 64 << 10,
            _ => 16 << 10,
        }
    }

    /// The most commands in a submission. A GPU can then start while the host records more, and Metal gives up near
    /// 4,096 command buffers. A software adapter has only the host's processors, so an early start gains it nothing,
    /// and lavapipe holds the host in each submission until the one before has run.
    pub fn max_commands(&self) -> usize {
        if self.is_software() { 4096 } else { 128 }
    }

    /// How long `cost` takes on a slow member of the family. Submissions are cut by this estimate.
    pub fn estimated_seconds(&self, cost: Cost) -> f64 {
        let (flops_per_s, bytes_per_s) = match self.family {
            Family::Software => (20e9, 5e9),
            _ if self.discrete => (1e12, 50e9),
            Family::Apple => (500e9, 40e9),
            Family::Amd => (200e9, 15e9),
            _ => (100e9, 10e9),
        };
        f64::max(cost.flops() / flops_per_s, cost.bytes() / bytes_per_s)
    }
}
