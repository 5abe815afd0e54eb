//! A driver that miscompiles or refuses a kernel costs speed, and never a wrong number. Edited shaders stand in for one.

use ridgepoint::internal::cases::catalogue::matmul::Product;
use ridgepoint::internal::cases::{Input, catalogue};
use ridgepoint::internal::runtime::Arithmetic;
use ridgepoint::internal::runtime::{Family, Kernel};
use ridgepoint::{Attention, DType, Error, Gpu, Result, Tensor};

use crate::support::{not_checked, untuned, values};

/// A device whose default for f16 products is matrix units. A CPU driver gets it through its tuning cache.
fn preferring_matrix_units(tamper: fn(&Kernel, String) -> String) -> Option<Gpu> {
    let folder = tempfile::tempdir().unwrap();
    let gpu = Gpu::builder().tuning_folder(folder.path()).tamper_with_kernels(tamper).build().unwrap();
    if gpu.capabilities().matrix_tile.is_none() {
        not_checked("anything, since it has no matrix units");
        return None;
    }
    for (case, variant) in [("matmul:64x64x128:f16", "matmul-units-64"), ("attention:1x64x64x64:f16", "flash-matrix")] {
        let trace = catalogue::parse(case).unwrap().trace(&gpu).unwrap();
        gpu.keep_winner(&trace.choices[0].class, variant).unwrap();
    }
    Some(gpu)
}

/// A product whose every element is 128.
fn product(gpu: &Gpu, dtype: DType) -> Result<Tensor> {
    Tensor::full(gpu, &[64, 128], 1.0, dtype)?.matmul(&Tensor::full(gpu, &[128, 64], 1.0, dtype)?)?.cast(DType::F32)
}

fn broken(kernel: &Kernel, source: String, is_hit: impl Fn(&str) -> bool) -> String {
    if is_hit(kernel.name()) { source + "no WGSL" } else { source }
}

#[test]
fn matrix_units_that_fail_their_self_test_are_turned_off() -> Result<()> {
    let faults: [fn(&Kernel, String) -> String; 3] = [
        |_, source| source.replace("= coopMultiplyAdd(", "= 2.0 * coopMultiplyAdd("),
        |kernel, source| {
            if kernel.arithmetic() == Arithmetic::MatrixUnits {
                source.replace("workgroupBarrier();", "")
            } else {
                source
            }
        },
        |kernel, source| broken(kernel, source, |name| name.contains("matrix")),
    ];
    for gpu in faults.into_iter().filter_map(preferring_matrix_units) {
        let checked = catalogue::parse("matmul:64x64x128:f16")?.verify(&gpu);
        assert!(matches!(checked, Err(Error::WrongResult { .. } | Error::Shader { .. })), "{checked:?}");
        assert_eq!(values(&product(&gpu, DType::F16)?), [128.0; 64 * 64]);
        assert_eq!(gpu.capabilities().matrix_tile, None);
    }
    Ok(())
}

#[test]
fn the_self_test_runs_once_when_it_is_needed_and_outside_a_capture() -> Result<()> {
    let Some(gpu) = preferring_matrix_units(|_, source| source) else { return Ok(()) };
    let (_, _) = gpu.capture(|| product(&gpu, DType::F32))?;
    assert_eq!(gpu.statistics().dispatches(), 0);
    let ones = Tensor::from_slice(&gpu, &[1, 1, 64, 64], &[ridgepoint::f16::ONE; 64 * 64])?;
    for _ in 0..2 {
        let (sequence, _) = gpu.capture(|| Attention::new(&ones, &ones, &ones).run())?;
        assert_eq!((sequence.dispatches(), gpu.statistics().dispatches()), (1, 1));
    }
    assert!(gpu.capabilities().matrix_tile.is_some());
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_kernel_that_does_not_compile_gives_way_to_the_next_variant() -> Result<()> {
    let only_small =
        |kernel: &Kernel, source| broken(kernel, source, |name| name.starts_with("matmul") && name != "matmul/small");
    let gpu = untuned().tamper_with_kernels(only_small).build()?;
    for family in [Family::Software, Family::Nvidia] {
        let capabilities = ridgepoint::internal::runtime::Capabilities { family, ..gpu.capabilities().clone() };
        let gpu = gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities));
        assert_eq!(values(&product(&gpu, DType::F32)?), [128.0; 64 * 64]);
    }
    assert_eq!(values(&product(&gpu, DType::F32)?), [128.0; 64 * 64]);

    let forced = gpu.with_overrides(|overrides| overrides.variant = Some("matmul-tiled-32"));
    assert!(matches!(product(&forced, DType::F32), Err(Error::Shader { .. })));
    assert!(matches!(catalogue::parse("matmul:64x64x128")?.verify(&gpu), Err(Error::Shader { .. })));
    Ok(())
}

#[test]
fn a_call_with_no_variant_that_compiles_is_an_error() -> Result<()> {
    let gpu = untuned().tamper_with_kernels(|kernel, source| broken(kernel, source, |name| name.starts_with("matmul")));
    assert!(
        matches!(product(&gpu.build()?, DType::F32), Err(Error::Shader { kernel, .. }) if kernel.starts_with("matmul"))
    );
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_driver_that_flushes_subnormals_still_multiplies_by_small_scales() -> Result<()> {
    const FLUSHING: &str = "fn flushed(bits: u32) -> vec2f {
        let halves = unpack2x16float(bits);
        return select(halves, vec2f(), abs(halves) < vec2(0x1p-14f));
    }";
    let gpu =
        untuned().tamper_with_kernels(|_, source| source.replace("unpack2x16float(", "flushed(") + FLUSHING).build()?;
    let one_hot = Input::from_fn(&[1, 256], DType::F32, |k| if k == 77 { 1e6 } else { 0.0 });
    for dtype in [DType::Q4_0, DType::Q4K, DType::Q6K, DType::Nvfp4, DType::F8E4M3] {
        let product = Product::new(one_hot.clone(), Input::small_blocks(&[8, 256], dtype));
        Product { b_transposed: true, ..product }.case().verify(&gpu)?;
    }
    assert!(gpu.capabilities().workarounds.exact_subnormals);
    Ok(())
}
