//! The catalogue of cases. A case is written once and serves the tests, the simulator, `check`, `bench` and `tune`.

mod bench;
mod case;
pub mod catalogue;
mod check;
mod compare;
mod input;
mod inventory;
pub mod model;
mod presets;
mod progress;
mod runs;
mod sampling;

pub(crate) use bench::Copies;
pub use bench::{Benchmark, bench, bench_over};
pub use case::{Case, Prepared, Trial};
pub use check::{Check, Selection, checks_for};
pub use compare::Tolerance;
pub use input::{Arrangement, Input};
pub use inventory::{Entry, inventory};
pub use presets::{PRESETS, Preset};
pub(crate) use progress::Observer;
pub use progress::Progress;
pub use runs::{Run, runs};
pub use sampling::{Effort, Samples, sample, sample_wall};
