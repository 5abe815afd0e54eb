//! Capabilities typical of the adapters that users have, so that their plans can be examined on any machine.

use crate::Gpu;
use crate::runtime::{Capabilities, Family, Workarounds};

/// A kind of adapter. It stands for the kind, and is no one device's report.
pub struct Preset {
    pub name: &'static str,
    pub capabilities: Capabilities,
}

impl Preset {
    /// A handle on `gpu`'s device that plans for this kind of adapter.
    pub fn handle(&self, gpu: &Gpu) -> Gpu {
        gpu.with_overrides(|overrides| overrides.capabilities = Some(self.capabilities.clone()))
    }
}

/// What most native drivers offer.
const NATIVE: Capabilities = Capabilities {
    f16: true,
    integer_dots: true,
    timestamps: true,
    max_buffer_bytes: i32::MAX as u64,
    max_binding_bytes: i32::MAX as u64,
    binding_alignment: 32,
    max_workgroup_bytes: 32 << 10,
    max_workgroup_size: 1024,
    ..Capabilities::WEBGPU
};

const AMD: Capabilities = Capabilities { family: Family::Amd, f64: true, max_workgroup_bytes: 64 << 10, ..NATIVE };

const DX12: Capabilities = Capabilities { binding_alignment: 256, ..NATIVE };

const FXC: Capabilities = Capabilities {
    f16: false,
    integer_dots: false,
    workarounds: Workarounds { small_kernels: true, ..Workarounds::NONE },
    ..DX12
};

const BROWSER: Capabilities = Capabilities {
    integer_dots: true,
    workarounds: Workarounds { exact_subnormals: true, ..Workarounds::NONE },
    ..Capabilities::WEBGPU
};

/// Between them they have every family, every range of subgroup widths and the least of every limit.
pub const PRESETS: [Preset; 16] = [
    Preset {
        name: "NVIDIA",
        capabilities: Capabilities {
            family: Family::Nvidia,
            discrete: true,
            subgroups: Some((32, 32)),
            f64: true,
            matrix_tile: Some(16),
            max_buffer_bytes: 1 << 36,
            max_workgroup_bytes: 48 << 10,
            max_groups: i32::MAX as u32,
            ..NATIVE
        },
    },
    Preset {
        name: "AMD RDNA 3",
        capabilities: Capabilities { discrete: true, subgroups: Some((32, 64)), matrix_tile: Some(16), ..AMD },
    },
    Preset {
        name: "AMD Vega, integrated",
        capabilities: Capabilities { subgroups: Some((64, 64)), integer_dots: false, ..AMD },
    },
    Preset { name: "AMD RDNA 2, integrated", capabilities: Capabilities { subgroups: Some((32, 64)), ..AMD } },
    Preset {
        name: "Intel Arc",
        capabilities: Capabilities { family: Family::Intel, discrete: true, subgroups: Some((8, 32)), ..NATIVE },
    },
    Preset {
        name: "Intel, integrated",
        capabilities: Capabilities { family: Family::Intel, subgroups: Some((8, 32)), binding_alignment: 64, ..NATIVE },
    },
    Preset {
        name: "Apple",
        capabilities: Capabilities {
            family: Family::Apple,
            subgroups: Some((32, 32)),
            matrix_tile: Some(8),
            f32_fragments: true,
            integer_dots: false,
            workarounds: Workarounds { scalar_fragments: true, ..Workarounds::NONE },
            max_buffer_bytes: 8 << 30,
            ..NATIVE
        },
    },
    // Metal reports this range whatever the GPU.
    Preset {
        name: "AMD, on Metal",
        capabilities: Capabilities { family: Family::Amd, subgroups: Some((4, 64)), integer_dots: false, ..NATIVE },
    },
    Preset {
        name: "Adreno",
        capabilities: Capabilities {
            family: Family::Mobile,
            subgroups: Some((64, 128)),
            integer_dots: false,
            max_binding_bytes: 128 << 20,
            binding_alignment: 64,
            ..NATIVE
        },
    },
    Preset {
        name: "NVIDIA, DX12 with DXC",
        capabilities: Capabilities { family: Family::Nvidia, discrete: true, subgroups: Some((32, 32)), ..DX12 },
    },
    Preset {
        name: "NVIDIA, DX12 with FXC",
        capabilities: Capabilities { family: Family::Nvidia, discrete: true, ..FXC },
    },
    Preset { name: "Intel, DX12 with FXC", capabilities: Capabilities { family: Family::Intel, ..FXC } },
    Preset { name: "a browser", capabilities: BROWSER },
    Preset {
        name: "a browser with f16",
        capabilities: Capabilities { family: Family::Apple, f16: true, integer_dots: false, ..BROWSER },
    },
    Preset {
        name: "lavapipe",
        capabilities: Capabilities {
            family: Family::Software,
            subgroups: Some((8, 8)),
            f64: true,
            int64: true,
            scalar_loads: true,
            matrix_tile: Some(8),
            f32_fragments: true,
            max_binding_bytes: 128 << 20,
            workarounds: Workarounds { prefetch_gathers: true, ..Workarounds::NONE },
            ..NATIVE
        },
    },
    Preset {
        name: "software, no features",
        capabilities: Capabilities { family: Family::Software, ..Capabilities::WEBGPU },
    },
];
