//! Learning whether a submission was accepted. Natively wgpu says so at once. A browser says so later, and until then
//! a buffer maps without complaint and shows whatever it held before, so every read waits for the verdicts.

#[cfg(target_arch = "wasm32")]
pub(crate) use browser::Verdicts;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use native::Verdicts;

use crate::Result;
use crate::runtime::device::scope::Refusal;
use crate::runtime::submit::command::Command;

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use super::*;

    #[derive(Clone, Debug, Default)]
    pub struct Verdicts {}

    impl Verdicts {
        pub(in crate::runtime) fn ask<T>(
            &mut self,
            device: &wgpu::Device,
            _serial: u64,
            _commands: &[Command],
            submit: impl FnOnce() -> T,
        ) -> Result<T, Refusal> {
            crate::runtime::device::scope::checked(device, submit)
        }

        pub async fn after(self, _serial: u64) -> Result<()> {
            Ok(())
        }
    }
}

#[cfg(target_arch = "wasm32")]
mod browser {
    use std::cell::RefCell;
    use std::rc::Rc;

    use super::*;
    use crate::runtime::device::scope::Scopes;
    use crate::runtime::device::waiting::Signal;

    #[derive(Clone, Debug, Default)]
    pub struct Verdicts {
        /// Raised once every verdict so far has been acted on.
        settled: Option<Signal>,
        /// The latest submission that failed, and why.
        failure: Rc<RefCell<Option<(u64, crate::Error)>>>,
    }

    impl Verdicts {
        /// Runs `submit`, which makes submission `serial` of `commands`. If the browser refuses it, or refused the
        /// work behind some input, the outputs are marked when that is known.
        pub(in crate::runtime) fn ask<T>(
            &mut self,
            device: &wgpu::Device,
            serial: u64,
            commands: &[Command],
            submit: impl FnOnce() -> T,
        ) -> Result<T, Refusal> {
            let scopes = Scopes::open(device);
            let value = submit();
            let (answer, settled) = (scopes.close(), Signal::new());
            let (earlier, failure, commands) =
                (self.settled.replace(settled.clone()), self.failure.clone(), commands.to_vec());
            wasm_bindgen_futures::spawn_local(async move {
                let verdict = answer.await.map_err(|refusal| refusal.during("submitting a batch"));
                // In order, so that a failure reaches all that depends on it.
                if let Some(earlier) = earlier {
                    earlier.raised().await;
                }
                for command in &commands {
                    if let Err(cause) = verdict.clone().and_then(|()| command.check_inputs()) {
                        command.spoil_outputs(&cause);
                    }
                }
                if let Err(cause) = verdict {
                    failure.replace(Some((serial, cause)));
                }
                settled.raise();
            });
            Ok(value)
        }

        /// Waits for the verdicts so far, and fails if a submission after `serial` did.
        pub async fn after(self, serial: u64) -> Result<()> {
            if let Some(settled) = &self.settled {
                settled.raised().await;
            }
            let failure = self.failure.borrow().clone();
            failure.filter(|failure| failure.0 > serial).map_or(Ok(()), |failure| Err(failure.1))
        }
    }
}
