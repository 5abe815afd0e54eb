//! The builder's tuning options, which are here because tuning on first use needs the catalogue.

use std::path::PathBuf;

use crate::{GpuBuilder, Tuning};

impl GpuBuilder {
    /// Says whether operations use tuned kernels, and whether they search for them.
    pub fn tuning(mut self, mode: Tuning) -> Self {
        self.tuning.mode = mode;
        #[cfg(not(target_arch = "wasm32"))]
        {
            self.search = (mode == Tuning::OnFirstUse).then_some(tune_class);
        }
        self
    }

    /// Keeps the tuning cache in `folder`, instead of in `RIDGEPOINT_CACHE` or the platform's cache folder.
    pub fn tuning_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.tuning.folder = Some(folder.into());
        self
    }
}

/// What [`Tuning::OnFirstUse`] does for a new class.
#[cfg(not(target_arch = "wasm32"))]
fn tune_class(gpu: &crate::Gpu, class: &crate::runtime::Class) -> crate::Result<()> {
    use std::time::Duration;

    use super::Tuner;
    use crate::cases::catalogue;

    const BUDGET: Duration = Duration::from_secs(5);
    /// The twin holds the case in f64 on the host, so a larger one would take gigabytes that the caller never asked for.
    const MAX_BYTES: f64 = 256e6;
    const MAX_SECONDS: f64 = 2.0;

    let name = class.to_string();
    let cost = catalogue::parse(&name)?.trace(gpu)?.cost;
    if cost.bytes() > MAX_BYTES || gpu.capabilities().estimated_seconds(cost) > MAX_SECONDS {
        log::info!("{name} is too large to tune on first use; a `Tuner` takes it");
        return Ok(());
    }
    Tuner::new(gpu).case(name).budget(BUDGET).run().map(drop)
}
