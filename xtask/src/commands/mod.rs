//! One module a command, each with its `Args` and a `run` that takes them.

pub mod api;
pub mod browser;
pub mod compare;
pub mod counts;
pub mod cross;
pub mod drivers;
pub mod kit;
pub mod lint;
pub mod on;
pub mod package;
pub mod run;
pub mod shaders;
pub mod simulate;
pub mod test;
pub mod windows;
