//! Telling whose GPU an adapter is.

#![allow(missing_docs, reason = "reachable only through `internal`")]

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
    pub(super) fn of(info: &wgpu::AdapterInfo) -> Self {
        // Metal and GL give no vendor id, so the name counts too.
        const VENDORS: [(Family, &[u32], &[&str]); 5] = [
            (Family::Nvidia, &[0x10de], &["nvidia"]),
            (Family::Amd, &[0x1002], &["amd", "radeon"]),
            (Family::Intel, &[0x8086], &["intel"]),
            (Family::Apple, &[0x106b], &["apple"]),
            (Family::Mobile, &[0x5143, 0x13b5, 0x1010], &["adreno", "mali", "powervr"]),
        ];
        // GL and browsers often leave the device's type out, but these names give a CPU driver away.
        const CPU_DRIVERS: [&str; 4] = ["llvmpipe", "softpipe", "swiftshader", "basic render driver"];
        let name = info.name.to_lowercase();
        if info.device_type == wgpu::DeviceType::Cpu || CPU_DRIVERS.iter().any(|driver| name.contains(driver)) {
            return Self::Software;
        }
        (VENDORS.iter())
            .find(|(_, ids, words)| ids.contains(&info.vendor) || words.iter().any(|word| name.contains(word)))
            .map_or(Self::Unknown, |vendor| vendor.0)
    }
}

/// Whether `dot4I8Packed` is one instruction. It compiles everywhere, and wgpu does not say, so this goes by the back end
/// and the vendor. A wrong answer only costs speed.
pub(super) fn has_integer_dots(info: &wgpu::AdapterInfo, features: wgpu::Features) -> bool {
    let has_instruction = match info.backend {
        wgpu::Backend::Vulkan | wgpu::Backend::BrowserWebGpu => true,
        // It takes DXC, which also brings subgroups.
        wgpu::Backend::Dx12 => features.contains(wgpu::Features::SUBGROUP),
        _ => false,
    };
    let name = info.name.to_lowercase();
    has_instruction
        && match Family::of(info) {
            // Mesa makes eight instructions of it on an Adreno 740, and of the other mobile GPUs nothing is known.
            Family::Apple | Family::Mobile => false,
            // Radeons whose subgroups cannot be 32 wide are older than RDNA.
            Family::Amd => info.subgroup_min_size < 64,
            // They came with Gen12. These name the GPUs before it.
            Family::Intel => {
                !["(r) hd graphics", "graphics 6", "iris(r) plus", "iris(r) pro"].iter().any(|old| name.contains(old))
            }
            _ => true,
        }
}
