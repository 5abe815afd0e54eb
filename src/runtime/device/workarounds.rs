//! What is done differently because of a fault in some driver.

use wgpu::{Backend, Features};

use super::family::Family;

/// One entry of [`Workarounds`], as `ridgepoint devices` shows it.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Workaround {
    /// The field's name.
    pub name: &'static str,
    /// The fault, and what is done about it.
    pub why: &'static str,
    /// Where the fault is known from.
    pub source: &'static str,
}

/// Something that some drivers get wrong, and that a self-test tries before a plan relies on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Suspect {
    /// Cooperative matrices.
    MatrixUnits,
    /// That `unpack2x16float` keeps subnormals.
    Subnormals,
    /// `dot4I8Packed`.
    IntegerDots,
}

impl Suspect {
    /// How many there are.
    pub const COUNT: usize = Self::IntegerDots as usize + 1;

    /// What is done if its test fails.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::MatrixUnits => "turning matrix units off",
            Self::Subnormals => "decoding subnormals by a slower route",
            Self::IntegerDots => "turning integer dot products off",
        }
    }
}

/// Declares each workaround once: its flag, its description, and its source.
macro_rules! workarounds {
    ($($name:ident: $why:literal, $source:literal;)*) => {
        /// The workarounds that an adapter needs.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Workarounds {
            $(#[doc = $why] pub $name: bool,)*
        }

        impl Workarounds {
            /// For a driver with no known fault.
            pub const NONE: Self = Self { $($name: false,)* };

            /// Those that are set.
            pub fn in_force(self) -> Vec<Workaround> {
                let all = [$(self.$name.then_some(Workaround { name: stringify!($name), why: $why, source: $source }),)*];
                all.into_iter().flatten().collect()
            }
        }
    };
}

workarounds! {
    no_emulated_matrix_units:
        "AMD's own drivers offer matrix units on chips before RDNA 3, which have none. They are not used.",
        "ggml-vulkan.cpp in llama.cpp";
    no_matrix_units_at_this_width:
        "Lavapipe offers matrix units at any subgroup width, but fails with them at all but 8. They are not used.",
        "seen with Mesa 26.2";
    self_test_barriers:
        "With matrix units, naga's SPIR-V does not oblige barriers to order workgroup memory. The self-test relies on them.",
        "wgpu issue 8805";
    scalar_fragments:
        "naga's MSL loads a cooperative matrix only from an array of scalars. Operands are staged as those.",
        "back/msl/writer.rs in naga 31";
    small_kernels:
        "FXC's compile time grows steeply with a kernel's length and memory. Attention takes smaller tiles, and a GEMV shorter steps.",
        "timed with `cargo xtask shaders --only=fxc`";
    exact_subnormals:
        "The driver may flush f16 subnormals as it decodes them. Kernels decode them without its help.",
        "WGSL's \"Floating point evaluation\", and ggml commit 22b713aa";
    one_compile_at_a_time:
        "Threads that create pipelines together have crashed NVIDIA's Windows driver. There, on GL and on GPUs of unknown make, they take turns.",
        "reported with wgpu 30";
    no_subgroups:
        "Browsers want an `enable subgroups` directive, which naga rejects. Subgroups are not used.",
        "naga 31's WGSL front end";
    destroy_explicitly:
        "In a browser, dropping a buffer or a query set frees nothing. Each is destroyed after its last use.",
        "backend/webgpu.rs in wgpu 31";
    fixed_params_offsets:
        "Lavapipe maps memory at each dispatch with a dynamic offset. Offsets are built into the bind groups.",
        "seen with Mesa 26.2";
    prefetch_gathers:
        "With AVX-512, lavapipe loads by gathers, which the processor does not prefetch for. Kernels prefetch by hand.",
        "seen with Mesa 26.2";
}

impl Workarounds {
    pub(crate) fn of(info: &wgpu::AdapterInfo, features: Features) -> Self {
        let (offers_matrices, is_browser) =
            (features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX), info.backend == Backend::BrowserWebGpu);
        let emulated = offers_matrices && info.driver.starts_with("AMD") && !is_rdna_3_or_later(info.device);
        let wrong_width = offers_matrices && is_lavapipe(info) && info.subgroup_max_size != 8;
        Self {
            no_emulated_matrix_units: emulated,
            no_matrix_units_at_this_width: wrong_width,
            self_test_barriers: offers_matrices && info.backend == Backend::Vulkan && !emulated && !wrong_width,
            scalar_fragments: offers_matrices && info.backend == Backend::Metal,
            // DXC brings these features, and FXC has neither.
            small_kernels: info.backend == Backend::Dx12
                && !features.intersects(Features::SUBGROUP | Features::SHADER_F16),
            // Elsewhere a self-test decides it.
            exact_subnormals: is_browser,
            one_compile_at_a_time: match Family::of(info) {
                Family::Nvidia if cfg!(windows) => true,
                family => family == Family::Unknown || info.backend == Backend::Gl,
            },
            no_subgroups: is_browser,
            destroy_explicitly: is_browser,
            fixed_params_offsets: info.device_type == wgpu::DeviceType::Cpu,
            prefetch_gathers: has_scalar_loads(info, features) && has_gather_instructions(),
        }
    }

    /// Features that the adapter may offer, but that are neither requested nor used.
    pub(crate) fn unusable_features(self) -> Features {
        let mut unusable = Features::empty();
        let has_no_matrix_units = self.no_emulated_matrix_units || self.no_matrix_units_at_this_width;
        unusable.set(Features::EXPERIMENTAL_COOPERATIVE_MATRIX, has_no_matrix_units);
        unusable.set(Features::SUBGROUP, self.no_subgroups);
        unusable
    }
}

/// By PCI device id, since wgpu tells no architecture. A chip that is not listed only loses speed.
fn is_rdna_3_or_later(device: u32) -> bool {
    const NAVI_3_AND_4: std::ops::RangeInclusive<u32> = 0x7440..=0x75ff;
    /// Phoenix, Hawk Point, Strix Point, Strix Halo and Krackan Point.
    const INTEGRATED: [u32; 8] = [0x15bf, 0x15c8, 0x1900, 0x1901, 0x150e, 0x1586, 0x1114, 0x1902];
    NAVI_3_AND_4.contains(&device) || INTEGRATED.contains(&device)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amds_own_drivers_get_matrix_units_only_from_rdna_3() {
        const MATRICES: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        let has_units = |driver: &str, device| {
            let noop = wgpu::Device::noop(&Default::default()).0.adapter_info();
            let info = wgpu::AdapterInfo { driver: driver.into(), device, backend: Backend::Vulkan, ..noop };
            !Workarounds::of(&info, MATRICES).unusable_features().contains(MATRICES)
        };
        // An RX 6600, 6500 XT and 680M, and then an RX 7900, 9070 and 780M.
        for driver in ["AMD proprietary driver", "AMD open-source driver"] {
            let found = [0x73ff, 0x743f, 0x1681, 0x744c, 0x7550, 0x15bf].map(|device| has_units(driver, device));
            assert_eq!(found, [false, false, false, true, true, true]);
        }
        assert!(has_units("radv", 0x73ff) && has_units("NVIDIA", 0x28a0));
    }
}
