//! For `cargo xtask shaders`: `translate EXTENSION,... FILE...` translates WGSL as wgpu's back ends would.
//!
//! The results go beside each file, as `.spv`, `.metal`, `.hlsl` for DXC or `.sm5.hlsl` for FXC. Each fault is one line
//! of standard output: the file, a tab and the message.

use std::error::Error;
use std::fs;
use std::path::Path;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What every DX12 adapter has. On Vulkan the same GPUs may have more, and their plans use it.
const DX12_WORKGROUP_BYTES: u32 = 32 << 10;

fn main() {
    let mut args = std::env::args().skip(1);
    let extensions = args.next().unwrap_or_default();
    for file in args {
        if let Err(error) = translate(Path::new(&file), &extensions) {
            println!("{file}\t{}", error.to_string().replace('\n', " "));
        }
    }
}

fn translate(file: &Path, extensions: &str) -> Result<()> {
    let source = fs::read_to_string(file)?;
    let module = naga::front::wgsl::parse_str(&source).map_err(|error| error.emit_to_string(&source))?;
    let uses_any = |features: [&str; 2]| features.iter().any(|feature| source.contains(feature));
    for extension in extensions.split(',') {
        let translation = match extension {
            "spv" => to_spirv(&module),
            // No plan for Metal or for DX12 gets these.
            "metal" if uses_any(["enable wgpu_f64", "coop_mat16x16"]) => continue,
            "hlsl" if uses_any(["enable wgpu_f64", "enable wgpu_cooperative_matrix"]) => continue,
            "hlsl" if workgroup_bytes(&module) > DX12_WORKGROUP_BYTES => continue,
            "metal" => to_msl(&module),
            // The highest model that wgpu asks of the DXC that the release ships, and FXC's.
            "hlsl" => to_hlsl(&module, hlsl::ShaderModel::V6_7, hlsl::supported_capabilities()),
            "sm5.hlsl" => to_hlsl(&module, hlsl::ShaderModel::V5_1, Capabilities::empty()),
            _ => Err("there is no such language".into()),
        };
        let translation = translation.map_err(|error| format!("to .{extension}: {error}"))?;
        fs::write(file.with_extension(extension), translation)?;
    }
    Ok(())
}

fn workgroup_bytes(module: &Module) -> u32 {
    let shared = module.global_variables.iter().filter(|(_, global)| global.space == AddressSpace::WorkGroup);
    shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx())).sum()
}

fn validate(module: &Module, capabilities: Capabilities) -> Result<ModuleInfo> {
    Ok(Validator::new(ValidationFlags::all(), capabilities).validate(module).map_err(|error| format!("{error:?}"))?)
}

fn to_spirv(module: &Module) -> Result<Vec<u8>> {
    let options = spv::Options {
        lang_version: (1, 3),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        ..Default::default()
    };
    let words = spv::write_vec(module, &validate(module, spv::supported_capabilities())?, &options, None)?;
    Ok(without_fixed_array_strides(&words).into_iter().flat_map(u32::to_le_bytes).collect())
}

/// naga gives every array a stride, which `spirv-val` refuses in workgroup memory (wgpu's issue 7696). Drivers ignore
/// it, and wgpu hides the same complaint from the validation layer. Left in, it would mask every other fault. No
/// buffer of a kernel holds an array of fixed size, and `spirv-val` would refuse one that lost its stride here.
fn without_fixed_array_strides(words: &[u32]) -> Vec<u32> {
    const TYPE_ARRAY: u32 = 4 << 16 | 28;
    const DECORATE: u32 = 4 << 16 | 71;
    const ARRAY_STRIDE: u32 = 6;
    let (header, mut rest) = words.split_at(5);
    let instructions: Vec<_> = std::iter::from_fn(|| rest.split_off(..(*rest.first()? >> 16) as usize)).collect();
    let is_fixed_array = |id| instructions.iter().any(|words| words.starts_with(&[TYPE_ARRAY, id]));
    let is_kept = |words: &&[u32]| !matches!(**words, [DECORATE, id, ARRAY_STRIDE, _] if is_fixed_array(id));
    std::iter::once(header).chain(instructions.iter().copied().filter(is_kept)).flatten().copied().collect()
}

fn to_msl(module: &Module) -> Result<Vec<u8>> {
    let options = msl::Options {
        lang_version: (2, 4),
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let info = validate(module, msl::supported_capabilities())?;
    let (text, translation) = msl::write_string(module, &info, &options, &msl::PipelineOptions::default())?;
    translation.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into())
}

fn to_hlsl(module: &Module, shader_model: hlsl::ShaderModel, capabilities: Capabilities) -> Result<Vec<u8>> {
    let info = validate(module, capabilities)?;
    let options = hlsl::Options {
        shader_model,
        restrict_indexing: false,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let reflection = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, &info, None)?;
    reflection.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text.into())
}
