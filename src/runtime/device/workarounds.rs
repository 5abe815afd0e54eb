//! What is done differently because of a fault in one driver.

use wgpu::Features;

/// The workarounds that an adapter needs. Each names the driver and the fault behind it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Workarounds {
    /// Features that the adapter offers, but that are neither requested nor used.
    ///
    /// - Lavapipe offers cooperative matrices at any subgroup width, but has them only at 8. At 4 it refuses to open a
    ///   device with them, and at 16 its compiler crashes on a multiply-add.
    /// - Browsers want an `enable subgroups` directive, which naga rejects.
    pub unusable_features: Features,
    /// Builds the parameters' offset into each bind group. For any dynamic offset but 0, lavapipe maps new memory at
    /// every dispatch, which takes longer than a small kernel does.
    pub fixed_params_offsets: bool,
    /// Makes kernels prefetch with scalar loads. With AVX-512, lavapipe loads for all lanes with one gather
    /// instruction, which the processor does not prefetch for. Elsewhere each lane has a plain load.
    pub prefetch_gathers: bool,
}

impl Workarounds {
    /// For a driver with no known fault.
    pub const NONE: Self =
        Self { unusable_features: Features::empty(), fixed_params_offsets: false, prefetch_gathers: false };

    pub(crate) fn of(info: &wgpu::AdapterInfo, features: Features) -> Self {
        let mut unusable_features = Features::empty();
        unusable_features
            .set(Features::EXPERIMENTAL_COOPERATIVE_MATRIX, is_lavapipe(info) && info.subgroup_max_size != 8);
        unusable_features.set(Features::SUBGROUP, info.backend == wgpu::Backend::BrowserWebGpu);
        Self {
            unusable_features,
            fixed_params_offsets: info.device_type == wgpu::DeviceType::Cpu,
            prefetch_gathers: has_scalar_loads(info, features) && has_gather_instructions(),
        }
    }
}

/// Whether a 64-bit load from an address that all lanes share is one scalar load. Lavapipe's compiler finds those
/// addresses in Mesa 26, and not in Mesa 22.
pub(super) fn has_scalar_loads(info: &wgpu::AdapterInfo, features: Features) -> bool {
    let major = info.driver_info.strip_prefix("Mesa ").and_then(|version| version.split('.').next()?.parse().ok());
    is_lavapipe(info) && features.contains(Features::SHADER_INT64) && major.is_some_and(|major: u32| major >= 26)
}

fn is_lavapipe(info: &wgpu::AdapterInfo) -> bool {
    info.name.starts_with("llvmpipe")
}

fn has_gather_instructions() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
