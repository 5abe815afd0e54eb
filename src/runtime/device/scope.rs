//! Catching wgpu's errors for one synchronous stretch of calls. Scopes are per thread, so none stays open.

use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

/// What wgpu refused.
pub(crate) enum Refusal {
    OutOfMemory,
    Other(String),
}

impl Refusal {
    pub fn reason(self) -> String {
        match self {
            Self::OutOfMemory => "out of memory".to_owned(),
            Self::Other(reason) => reason,
        }
    }

    pub fn during(self, action: &str) -> crate::Error {
        crate::Error::Device { action: action.to_owned(), reason: self.reason() }
    }
}

/// Keeps this thread's errors from the device's handler until it is closed.
pub(crate) struct Scopes([wgpu::ErrorScopeGuard; 3]);

impl Scopes {
    pub fn open(device: &wgpu::Device) -> Self {
        Self([Validation, Internal, OutOfMemory].map(|kind| device.push_error_scope(kind)))
    }

    /// Closes the scopes at once. The future gives the first error, and natively it is ready at once too.
    pub fn close(self) -> impl Future<Output = Result<(), Refusal>> {
        let [validation, internal, memory] = self.0;
        // Memory comes first, since it causes the others.
        let answers = [memory, internal, validation].map(wgpu::ErrorScopeGuard::pop);
        async {
            for answer in answers {
                match answer.await {
                    None => {}
                    Some(wgpu::Error::OutOfMemory { .. }) => return Err(Refusal::OutOfMemory),
                    Some(error) => return Err(Refusal::Other(error.to_string())),
                }
            }
            Ok(())
        }
    }
}

/// Runs `calls`, and returns the first error that they caused instead of letting wgpu's handler see it.
///
/// A browser answers only later, so there the error is logged. What `calls` made is then invalid, and fails the batch
/// that uses it.
pub(crate) fn checked<T>(device: &wgpu::Device, calls: impl FnOnce() -> T) -> Result<T, Refusal> {
    let scopes = Scopes::open(device);
    let value = calls();
    let answer = scopes.close();
    #[cfg(not(target_arch = "wasm32"))]
    pollster::block_on(answer)?;
    #[cfg(target_arch = "wasm32")]
    wasm_bindgen_futures::spawn_local(async {
        answer.await.unwrap_or_else(|refusal| log::error!("wgpu: {}", refusal.reason()));
    });
    Ok(value)
}

/// Creates a buffer, or says why not. `in_use` is only for the message.
pub(crate) fn create_buffer(
    device: &wgpu::Device,
    size: u64,
    usage: wgpu::BufferUsages,
    in_use: u64,
) -> crate::Result<wgpu::Buffer> {
    let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
    let descriptor = wgpu::BufferDescriptor { label: Some("ridgepoint"), size, usage, mapped_at_creation };
    checked(device, || device.create_buffer(&descriptor)).map_err(|refusal| match refusal {
        Refusal::OutOfMemory => crate::Error::OutOfMemory { requested: size, in_use },
        other => other.during("creating a buffer"),
    })
}
