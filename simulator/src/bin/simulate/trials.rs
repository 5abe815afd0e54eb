//! Listing what to simulate: each distinct plan of each case, at each subgroup width that could change it.

use std::collections::HashSet;

use ridgepoint::Gpu;
use ridgepoint::internal::cases::{Case, PRESETS, Preset, catalogue, runs};
use ridgepoint::internal::runtime::{Dispatch, Kernel};
use simulator::shader_of;

use crate::{Args, Result, contains};

/// The width for a plan that cannot tell, and the commonest one.
const USUAL_WIDTH: u32 = 32;

/// One plan of one case, at one width.
pub struct Trial {
    pub case: Case,
    pub preset: &'static str,
    /// The handle that makes this plan.
    pub gpu: Gpu,
    pub variants: Vec<&'static str>,
    pub is_default: bool,
    pub dispatches: Vec<Dispatch<()>>,
    pub width: usize,
}

impl std::fmt::Display for Trial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { case, preset, variants, width, .. } = self;
        write!(f, "{} [{}] on {preset} at width {width}", case.name, variants.join(" "))
    }
}

pub fn list(gpu: &Gpu, args: &Args) -> Result<Vec<Trial>> {
    // No variant has a colon in its name, so a mistyped case is an error and not a filter.
    let (named, texts): (Vec<_>, Vec<_>) = args.names.iter().cloned().partition(|name| name.contains(':'));
    let cases = match () {
        () if !named.is_empty() => {
            named.iter().map(|name| catalogue::parse(name)).collect::<ridgepoint::Result<_>>()?
        }
        () if args.counts => {
            catalogue::usual().map(|name| catalogue::parse(&name)).collect::<ridgepoint::Result<_>>()?
        }
        () => catalogue::checks(),
    };
    let is_wanted = |preset: &&Preset| !preset.capabilities.is_software() && contains(preset.name, &args.gpu);

    let (mut trials, mut shaders) = (Vec::new(), HashSet::new());
    for case in cases {
        let mut plans = HashSet::new();
        for preset in PRESETS.iter().filter(is_wanted) {
            for run in runs(&handle(gpu, preset, args), &case)? {
                let (variants, dispatches) = (run.trace.chosen(), run.trace.dispatches);
                let is_named = |text: &String| variants.iter().chain([&&*case.name]).any(|name| contains(name, text));
                if !texts.is_empty() && !texts.iter().any(is_named) {
                    continue;
                }
                let plan: Vec<_> = dispatches.iter().map(|it| (it.kernel.clone(), it.groups)).collect();
                for width in widths(preset, &plan, args)? {
                    let shader = |(kernel, _): &(Kernel, u32)| {
                        (kernel.name(), variants.clone(), width, preset.capabilities.subgroups.is_some())
                    };
                    let new_shaders = plan.iter().filter(|step| shaders.insert(shader(step))).count();
                    if plans.insert((plan.clone(), width)) && (new_shaders > 0 || !args.quick) {
                        trials.push(Trial {
                            case: case.clone(),
                            preset: preset.name,
                            gpu: run.gpu.clone(),
                            variants: variants.clone(),
                            is_default: run.variant.is_none(),
                            dispatches: dispatches.clone(),
                            width: width as usize,
                        });
                    }
                }
            }
        }
    }
    Ok(trials)
}

/// One that plans for `preset`, as it would after its self-tests.
fn handle(gpu: &Gpu, preset: &Preset, args: &Args) -> Gpu {
    let mut capabilities = preset.capabilities.clone();
    capabilities.workarounds.exact_subnormals |= args.liberties.flush_subnormals;
    gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities))
}

/// The widths that the driver of `preset` may give the kernels of `plan`. One stands for all where they cannot tell.
fn widths(preset: &Preset, plan: &[(Kernel, u32)], args: &Args) -> Result<Vec<u32>> {
    let (narrowest, widest) = preset.capabilities.subgroups.unwrap_or((USUAL_WIDTH, USUAL_WIDTH));
    let all = (narrowest.ilog2()..=widest.ilog2()).map(|power| 1 << power);
    let shaders = plan.iter().map(|(kernel, _)| shader_of(kernel)).collect::<std::result::Result<Vec<_>, _>>()?;
    Ok(match args.width {
        Some(wanted) => all.filter(|&width| width == wanted).collect(),
        None if args.counts => vec![USUAL_WIDTH.clamp(narrowest, widest)],
        None if shaders.iter().any(|shader| shader.uses_subgroups()) => all.collect(),
        None => vec![USUAL_WIDTH],
    })
}
