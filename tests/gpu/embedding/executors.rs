//! The caller's executor.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Waker};
use std::time::Duration;

use ridgepoint::{CustomKernel, Result};

use super::vector;
use crate::support::{counting, untuned};

/// Every async call, on a device that nobody polls by hand.
async fn every_call() -> Result<Vec<f32>> {
    let source = "@group(0) @binding(1) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn main() { x = 9.0; }";
    let gpu = untuned().build_async().await?;
    let (kernel, x) = (CustomKernel::<()>::builder("nine", source).build_async(&gpu).await?, counting(&gpu, &[2, 2]));
    gpu.time_async(|| kernel.launch(&()).output(&x).run([1, 1, 1])).await?;
    gpu.sync_async().await?;
    assert_eq!(x.start_read::<f32>()?.await?, [9.0, 1.0, 2.0, 3.0]);
    x.transpose(0, 1)?.to_vec_async().await
}

#[test]
fn async_calls_finish_under_pollster() {
    assert_eq!(pollster::block_on(every_call()).unwrap(), [9.0, 2.0, 1.0, 3.0]);
}

#[test]
fn async_calls_finish_as_tasks_on_one_tokio_thread() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for task in [(); 2].map(|()| runtime.spawn(every_call())) {
        let values = runtime.block_on(async { tokio::time::timeout(Duration::from_secs(300), task).await });
        assert_eq!(values.unwrap().unwrap().unwrap(), [9.0, 2.0, 1.0, 3.0]);
    }
}

/// A callback of the application's holds up the polling thread, so the read cannot end before a timer on the same
/// executor has fired. A future that blocked would never let it, and one that spun would be polled meanwhile.
#[test]
fn a_waiting_read_neither_blocks_the_executor_nor_spins() -> Result<()> {
    let gpu = untuned().build()?;
    let x = counting(&gpu, &[2, 2]).transpose(0, 1)?;
    x.to_vec::<f32>()?;
    let ((release, released), (hold, holding)) = (mpsc::channel::<()>(), mpsc::channel());
    let released = Arc::new(Mutex::new(released));
    // A callback may run on any thread, or not until the next submission. So this tries until one is on the right thread.
    let is_held = (0..1000).any(|_| {
        let (hold, released) = (hold.clone(), released.clone());
        x.copy_from(&vector(&gpu, &[5.0])).and_then(|()| gpu.flush()).unwrap();
        gpu.wgpu_queue().on_submitted_work_done(move || {
            if std::thread::current().name() == Some("ridgepoint-poll") && hold.send(()).is_ok() {
                released.lock().unwrap().recv().unwrap_err();
            }
        });
        // This wakes the polling thread and, unlike a read, submits nothing that could run the callback first.
        let _ = pin!(gpu.sync_async()).poll(&mut Context::from_waker(Waker::noop()));
        holding.recv_timeout(Duration::from_millis(100)).is_ok()
    });
    assert!(is_held, "the polling thread never ran the callback");

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.spawn(async move {
        tokio::time::sleep(Duration::from_millis(50)).await;
        drop(release);
    });
    let (mut read, mut polls) = (pin!(x.to_vec_async::<f32>()), 0);
    let values = runtime.block_on(poll_fn(|context| {
        polls += 1;
        read.as_mut().poll(context)
    }))?;
    assert_eq!((values, polls), (vec![5.0; 4], 2));
    Ok(())
}
