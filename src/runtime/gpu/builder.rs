//! Opening a device with chosen options.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex, ReentrantMutex, RwLock};
use wgpu::Features;

use super::self_test::SelfTests;
use super::{Context, Gpu, Search};
use crate::runtime::device::adapter;
use crate::runtime::device::waiting::Watch;
use crate::runtime::hooks::winners::{TuningOptions, Winners};
use crate::runtime::memory::ledger::Ledger;
use crate::runtime::memory::pool::Pool;
use crate::runtime::shader::pipelines::{Pipelines, Tamper};
use crate::runtime::submit::batch::Batch;
use crate::runtime::submit::programs::Programs;
use crate::runtime::submit::speedometer::Speedometer;
use crate::runtime::{AdapterInfo, Workarounds};
use crate::{Error, Result};

/// The optional features that can be turned off, by their names in `RIDGEPOINT_DISABLE`.
const SWITCHES: [(&str, Features); 4] = [
    ("subgroups", Features::SUBGROUP),
    ("f16", Features::SHADER_F16),
    ("matrix-units", Features::EXPERIMENTAL_COOPERATIVE_MATRIX),
    ("timestamps", Features::TIMESTAMP_QUERY),
];

/// The name in `RIDGEPOINT_DISABLE` that skips the self-test, for a device that compiles kernels and runs none.
const SELF_TEST: &str = "self-test";

/// The optional features that some kernel or probe uses.
pub(super) fn useful_features() -> Features {
    SWITCHES.iter().fold(Features::SHADER_F64 | Features::SHADER_INT64, |all, switch| all | switch.1)
}

/// Options for opening a [`Gpu`].
///
/// | Environment variable | Stands in for |
/// | --- | --- |
/// | `RIDGEPOINT_ADAPTER=intel` | [`adapter`](Self::adapter), unless that is called |
/// | `RIDGEPOINT_CACHE=folder` | [`tuning_folder`](Self::tuning_folder), unless that is called |
/// | `RIDGEPOINT_DISABLE=subgroups,f16,matrix-units,timestamps` | Turning those features off |
/// | `RIDGEPOINT_DISABLE=self-test` | Nothing: it skips the tiny products with known answers that test a driver before its first real ones |
/// | `RIDGEPOINT_SHADER_CHECKS=1` | [`shader_checks(true)`](Self::shader_checks) |
///
/// ```
/// let gpu = ridgepoint::Gpu::builder().subgroups(false).pool_capacity(64 << 20).build()?;
/// println!("running on {}", gpu.adapter());
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it is built"]
pub struct GpuBuilder {
    adapter: Option<String>,
    pub(super) disabled: Features,
    webgpu_defaults: bool,
    pub(super) shader_checks: bool,
    pub(super) poison_workgroups: bool,
    tamper: Option<Tamper>,
    skips_self_test: bool,
    pub(super) pool_capacity: u64,
    pub(super) memory_limit: u64,
    pub(crate) tuning: TuningOptions,
    pub(crate) search: Option<Search>,
}

impl Gpu {
    /// Opens the best adapter, or the one that `RIDGEPOINT_ADAPTER` names.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts choosing options.
    pub fn builder() -> GpuBuilder {
        GpuBuilder::new()
    }

    pub(super) fn assemble(
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        watch: Arc<Watch>,
        options: &GpuBuilder,
    ) -> Result<Self> {
        let adapter = AdapterInfo::new(adapter, device.features().difference(options.disabled), &device.limits());
        let workarounds = adapter.capabilities().workarounds;
        let ledger = Ledger::new(device.clone(), options.memory_limit, workarounds.destroy_explicitly);
        let pool = Arc::new(Pool::new(options.pool_capacity, ledger));
        let speedometer = Arc::new(Speedometer::new(adapter.capabilities()));
        let batch =
            Batch::new(device.clone(), queue.clone(), Arc::clone(&watch), Arc::clone(&pool), Arc::clone(&speedometer))?;
        let context = Context {
            #[cfg(not(target_arch = "wasm32"))]
            _poller: crate::runtime::device::waiting::Poller::start(device.clone(), Arc::clone(&watch))?,
            batch: Mutex::new(batch),
            claim_ended: Condvar::new(),
            mapped_reads: RwLock::new(()),
            timing: ReentrantMutex::new(()),
            winners: Winners::load(&adapter, options.tuning.clone()),
            search: options.search,
            self_tests: SelfTests::new(adapter.capabilities(), options.skips_self_test),
            adapter,
            pool,
            pipelines: Pipelines::new(options.shader_checks, options.poison_workgroups, options.tamper, workarounds),
            warned_of: Mutex::default(),
            programs: Programs::default(),
            speedometer,
            device,
            queue,
            watch,
        };
        Ok(Self { context: Arc::new(context), overrides: Arc::default() })
    }
}

impl GpuBuilder {
    pub(super) fn new() -> Self {
        Self {
            adapter: None,
            disabled: Features::empty(),
            webgpu_defaults: false,
            shader_checks: false,
            poison_workgroups: false,
            tamper: None,
            skips_self_test: false,
            pool_capacity: 1 << 30,
            memory_limit: u64::MAX,
            tuning: TuningOptions::default(),
            search: None,
        }
    }

    /// Uses the best adapter whose name, back end and kind contain every word of `name`, in any case: `"intel"`,
    /// `"4060 dx12"`, `"software"`. A number below 100 is an index into `adapters()`. GL is tried only if one of the
    /// words is `gl`, or there is no other adapter.
    pub fn adapter(mut self, name: impl Into<String>) -> Self {
        self.adapter = Some(name.into());
        self
    }

    /// Whether kernels may use subgroup operations. Turning them off turns matrix units off too.
    pub fn subgroups(self, allowed: bool) -> Self {
        self.allow(Features::SUBGROUP, allowed)
    }

    /// Whether kernels may compute in f16. Turning it off turns matrix units off too; f16 tensors still work.
    pub fn f16(self, allowed: bool) -> Self {
        self.allow(Features::SHADER_F16, allowed)
    }

    /// Whether kernels may use matrix units (tensor cores).
    pub fn matrix_units(self, allowed: bool) -> Self {
        self.allow(Features::EXPERIMENTAL_COOPERATIVE_MATRIX, allowed)
    }

    /// Whether the built-in kernels keep wgpu's bounds checks, loop bounds and zeroing of workgroup memory. They
    /// are off by default, since they cost speed and every access is validated on the host.
    pub fn shader_checks(mut self, on: bool) -> Self {
        self.shader_checks = on;
        self
    }

    /// The most bytes of dropped tensors' buffers that are kept for reuse: 1 GiB by default.
    pub fn pool_capacity(mut self, bytes: u64) -> Self {
        self.pool_capacity = bytes;
        self
    }

    /// The most bytes of buffers that the crate keeps alive, for tensors, the pool, transfers and unfinished work. At the
    /// limit it waits for that work, and only then gives [`Error::OutOfMemory`]. A reserve of 2.5 MiB is outside the
    /// limit, so that work can always be submitted and read. By default only the driver sets a limit.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = bytes;
        self
    }

    /// Asks for WebGPU's default limits and no optional feature, whatever the adapter has.
    #[doc(hidden)]
    pub fn webgpu_defaults(mut self, on: bool) -> Self {
        self.webgpu_defaults = on;
        self
    }

    /// Makes every kernel fill its workgroup memory with NaN bits first, so that reading before writing shows.
    #[doc(hidden)]
    pub fn poison_workgroups(mut self, on: bool) -> Self {
        self.poison_workgroups = on;
        self
    }

    /// Lets `tamper` change each kernel's WGSL before it is compiled, to imitate a driver's fault.
    #[doc(hidden)]
    pub fn tamper_with_kernels(mut self, tamper: Tamper) -> Self {
        self.tamper = Some(tamper);
        self
    }

    /// Opens the device.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn build(self) -> Result<Gpu> {
        pollster::block_on(self.build_async())
    }

    /// The async form of `build`.
    pub async fn build_async(self) -> Result<Gpu> {
        let options = self.with_environment()?;
        adapter::one_at_a_time(options.open()).await
    }

    async fn open(self) -> Result<Gpu> {
        let adapter = adapter::choose(self.adapter.as_deref()).await?;
        let mut descriptor = match self.webgpu_defaults {
            true => wgpu::DeviceDescriptor::default(),
            false => descriptor_with(&adapter, useful_features().difference(self.disabled)),
        };
        descriptor.label = Some("ridgepoint");
        let (device, queue) = adapter.request_device(&descriptor).await.map_err(|error| Error::Device {
            action: format!("opening {}", adapter.get_info().name),
            reason: error.to_string(),
        })?;

        let watch = Arc::new(Watch::default());
        let on_loss = Arc::clone(&watch);
        device.set_device_lost_callback(move |reason, message| {
            drop(on_loss.lose(format!("{reason:?} {message}").trim()))
        });
        // wgpu's own handler panics.
        device.on_uncaptured_error(Arc::new(|error| log::error!("wgpu: {error}")));
        Gpu::assemble(&adapter, device, queue, watch, &self)
    }

    fn allow(mut self, feature: Features, allowed: bool) -> Self {
        self.disabled.set(feature, !allowed);
        self
    }

    pub(super) fn with_environment(mut self) -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        self.adapter = self.adapter.or_else(|| variable("RIDGEPOINT_ADAPTER"));
        self.shader_checks |= variable("RIDGEPOINT_SHADER_CHECKS").map_or(Ok(false), |value| is_on(&value))?;
        let (features, skips_self_test) = turned_off(&variable("RIDGEPOINT_DISABLE").unwrap_or_default())?;
        (self.disabled, self.skips_self_test) = (self.disabled | features, skips_self_test);
        Ok(self)
    }
}

/// A request for `adapter`'s limits, and for those of `features` that it has.
pub(super) fn descriptor_with(adapter: &wgpu::Adapter, features: wgpu::Features) -> wgpu::DeviceDescriptor<'static> {
    let unusable = Workarounds::of(&adapter.get_info(), adapter.features()).unusable_features();
    let (required_features, required_limits) = ((adapter.features() & features).difference(unusable), adapter.limits());
    let mut descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    if required_features.contains(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
        // SAFETY: the only experimental feature asked for is cooperative matrices. The kernels that use them take a
        // tile size from the adapter's own list, and load and store whole tiles in workgroup memory.
        descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    }
    descriptor
}

fn is_on(value: &str) -> Result<bool> {
    match value.trim().to_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Ok(true),
        "0" | "false" | "off" | "no" => Ok(false),
        _ => Err(Error::invalid("RIDGEPOINT_SHADER_CHECKS", format!("\"{value}\""), "1 or 0")),
    }
}

/// The features that `list` names, and whether it names the self-test.
fn turned_off(list: &str) -> Result<(Features, bool)> {
    let (mut features, mut self_test) = (Features::empty(), false);
    for word in list.split([',', ' ', ';']).filter(|word| !word.is_empty()) {
        let name = word.to_lowercase().replace('_', "-");
        match SWITCHES.iter().find(|switch| switch.0 == name) {
            Some(switch) => features |= switch.1,
            None if name == SELF_TEST => self_test = true,
            None => {
                let known = format!("{}, {SELF_TEST}", SWITCHES.map(|switch| switch.0).join(", "));
                return Err(Error::invalid("RIDGEPOINT_DISABLE", format!("\"{word}\""), known));
            }
        }
    }
    Ok((features, self_test))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_named_as_people_type_them() {
        let expected = Features::SHADER_F16 | Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        assert_eq!(turned_off("F16, matrix_units"), Ok((expected, false)));
        assert_eq!(turned_off("self_test"), Ok((Features::empty(), true)));
        assert!(turned_off("f16,warps").unwrap_err().to_string().contains("\"warps\""));
    }

    #[test]
    fn a_switch_is_on_only_if_it_says_so() {
        assert_eq!(["1", " True", "0", "off"].map(|value| is_on(value).unwrap()), [true, true, false, false]);
        assert!(is_on("maybe").unwrap_err().to_string().contains("1 or 0"));
    }
}
