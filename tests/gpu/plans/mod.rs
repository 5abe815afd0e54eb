//! The plans that other adapters would get, held to their limits and features. Nothing here needs a driver.

mod cliffs;
mod shader;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex};

use proptest::prelude::*;
use ridgepoint::internal::cases::{PRESETS, Preset, catalogue, inventory};
use ridgepoint::internal::runtime::{Capabilities, Dispatch, Kernel, SOURCES, Trace};
use ridgepoint::{DType, Error, Gpu};

use self::shader::Shader;
use crate::support::seeded;

/// Adreno's, which is the shortest.
const WATCHDOG_SECONDS: f64 = 0.5;

static PLANNER: LazyLock<Gpu> = LazyLock::new(|| Gpu::without_device().unwrap());

fn planning_for(capabilities: &Capabilities) -> Gpu {
    PLANNER.with_overrides(|overrides| overrides.capabilities = Some(capabilities.clone()))
}

fn shader_of(kernel: &Kernel) -> Arc<Shader> {
    static SHADERS: LazyLock<Mutex<HashMap<Kernel, Arc<Shader>>>> = LazyLock::new(Mutex::default);
    let known = SHADERS.lock().unwrap().get(kernel).cloned();
    known.unwrap_or_else(|| {
        let shader = Shader::parse(&kernel.source().unwrap()).unwrap_or_else(|error| panic!("{kernel}: {error}"));
        Arc::clone(SHADERS.lock().unwrap().entry(kernel.clone()).or_insert(Arc::new(shader)))
    })
}

/// What `dispatch` does that `capabilities` or the rules for kernels do not allow.
fn faults(dispatch: &Dispatch<()>, capabilities: &Capabilities) -> Vec<String> {
    let shader = shader_of(&dispatch.kernel);
    let bindings = || dispatch.inputs.iter().chain(&dispatch.outputs);
    let least_subgroup = capabilities.subgroups.map_or(0, |(least, _)| least);
    let params: Vec<_> = dispatch.params.fields().iter().map(|&(name, offset)| (name.to_owned(), offset)).collect();
    let writable: Vec<_> = (0..bindings().count()).map(|index| index >= dispatch.inputs.len()).collect();
    let rules = [
        (dispatch.groups <= capabilities.max_groups, "has too many workgroups"),
        (capabilities.estimated_seconds(dispatch.cost) < WATCHDOG_SECONDS, "may outlast a watchdog"),
        (bindings().count() <= 8, "binds more than eight storage buffers"),
        (bindings().all(|binding| binding.size <= capabilities.max_binding_bytes), "binds too many bytes"),
        (bindings().all(|binding| binding.size > 0 && binding.size % 4 == 0), "binds no whole words"),
        (bindings().all(|binding| binding.offset % capabilities.binding_alignment == 0), "binds a misaligned offset"),
        (shader.workgroup_size <= capabilities.max_workgroup_size, "has too many invocations"),
        (shader.workgroup_bytes <= capabilities.max_workgroup_bytes, "has too much workgroup memory"),
        (!shader.needs_f16 || capabilities.f16, "needs f16"),
        (!shader.needs_int64 || capabilities.int64, "needs 64-bit integers"),
        (!shader.needs_f64 || capabilities.f64, "needs f64"),
        (shader.matrix_tiles.iter().all(|&side| Some(side) == capabilities.matrix_tile), "needs other matrix units"),
        (shader.least_subgroup <= least_subgroup, "needs subgroups, or assumes wider ones than it may get"),
        (shader.params == params, "lays its parameters out otherwise than its `Params` struct"),
        (shader.writable == writable, "binds other tensors than its shader declares"),
    ];
    let broken = rules.into_iter().filter(|rule| !rule.0).map(|rule| rule.1);
    broken
        .chain(shader.hazards.iter().map(String::as_str))
        .map(|fault| format!("{} {fault}", dispatch.kernel))
        .collect()
}

fn faults_in(trace: &Trace, capabilities: &Capabilities) -> BTreeSet<String> {
    trace.dispatches.iter().flat_map(|dispatch| faults(dispatch, capabilities)).collect()
}

#[test]
#[ignore = "slow"]
fn every_variant_keeps_to_every_preset() {
    let mut found = HashMap::new();
    for preset @ Preset { name, capabilities } in &PRESETS {
        let listed = inventory(&preset.handle(&PLANNER), &[], |case, run| {
            for fault in faults_in(&run.trace, capabilities) {
                found.entry(fault).or_insert_with(|| format!("{} {:?} on {name}", case.name, run.trace.chosen()));
            }
        });
        assert!(!listed.unwrap_or_else(|error| panic!("on {name}: {error}")).is_empty());
    }
    let lines: BTreeSet<_> = found.iter().map(|(fault, place)| format!("{fault}, in {place}\n")).collect();
    assert!(lines.is_empty(), "{} faults:\n{}", lines.len(), lines.into_iter().take(40).collect::<String>());
}

#[test]
#[ignore = "slow"]
fn the_checks_reach_every_shader_file_and_every_variant_that_is_timed() {
    let usual: HashSet<_> = catalogue::usual().collect();
    let (mut kernels, mut checked, mut timed) = (HashSet::new(), BTreeSet::new(), BTreeSet::new());
    for preset in &PRESETS {
        let listed = inventory(&preset.handle(&PLANNER), &[], |case, run| match usual.contains(&case.name) {
            true => timed.extend(run.trace.chosen()),
            false => {
                checked.extend(run.trace.chosen());
                kernels.extend(run.trace.dispatches.iter().map(|dispatch| dispatch.kernel.clone()));
            }
        });
        listed.unwrap();
    }
    let reached = Kernel::files_behind(&kernels).unwrap();
    // The probes are no operations, and have a test of their own.
    let files = SOURCES.iter().map(|source| source.0).filter(|file| !file.starts_with("probes/"));
    let missed: Vec<_> = files.filter(|&file| !reached.contains(&file.into())).collect();
    assert!(missed.is_empty(), "no check case reaches {missed:?}");
    assert!(timed.is_subset(&checked), "no check case runs {:?}", Vec::from_iter(timed.difference(&checked)));
}

#[test]
fn a_long_matmul_is_many_short_submissions() {
    let browser = planning_for(&Capabilities::WEBGPU);
    let trace = catalogue::parse("matmul:8192x8192x8192").unwrap().trace(&browser).unwrap();
    let seconds: Vec<_> =
        trace.dispatches.iter().map(|piece| Capabilities::WEBGPU.estimated_seconds(piece.cost)).collect();
    assert!(seconds.iter().sum::<f64>() > 10.0 && seconds.iter().all(|&piece| piece < 0.11), "{seconds:?}");
}

#[test]
fn new_sizes_seldom_need_new_kernels() {
    for Preset { name, capabilities } in &PRESETS {
        let gpu = planning_for(capabilities);
        let trace = |rows| catalogue::parse(&format!("matmul:{rows}x256x256")).unwrap().trace(&gpu).unwrap();
        let kernels: HashSet<_> = (1..=100).flat_map(|rows| trace(rows).dispatches).map(|piece| piece.kernel).collect();
        assert!(kernels.len() <= 12, "{} kernels on {name}", kernels.len());
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_case_of_any_size_is_planned_within_the_limits_or_refused(
        recipe: prop::sample::Index,
        sizes in prop::array::uniform8(prop::sample::select(&[1, 3, 64, 64, 257, 1000, 8192, 70_000][..])),
        dtype in prop::sample::select(&[DType::F32, DType::F16][..]),
        preset in 0..PRESETS.len(),
    ) {
        let recipes: Vec<_> = catalogue::recipes().collect();
        let (recipe, Preset { name, capabilities }) = (recipe.get(&recipes), &PRESETS[preset]);
        let sizes = &sizes[..recipe.sizes.len()];
        match (recipe.build)(sizes, dtype).trace(&planning_for(capabilities)) {
            Ok(trace) => {
                let faults = faults_in(&trace, capabilities);
                prop_assert!(faults.is_empty(), "{} {sizes:?} on {name}: {faults:?}", recipe.operation);
            }
            Err(error) => prop_assert!(matches!(error, Error::LimitExceeded { .. } | Error::InvalidArgument { .. }), "{error}"),
        }
    }
}
