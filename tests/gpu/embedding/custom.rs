//! The caller's own WGSL.

use ridgepoint::roofline::{Bound, Profiler, Roofs};
use ridgepoint::{Cost, CustomKernel, DType, Error, Gpu, Result, Tensor};

use super::vector;
use crate::support::{assert_refused, counting, gpu, gpu_binding, untuned, values};

const AFFINE: &str = "\
struct Affine { scale: f32, shift: f32 }
@group(0) @binding(0) var<uniform> affine: Affine;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += affine.scale * x[id.x] + affine.shift; }
}";

fn affine(gpu: &Gpu) -> CustomKernel<[f32; 2]> {
    CustomKernel::builder("affine", AFFINE).inputs(1).build(gpu).unwrap()
}

fn compile_error<P: bytemuck::NoUninit>(source: &str, inputs: usize) -> String {
    let error = CustomKernel::<P>::builder("mine", source).inputs(inputs).build(gpu()).unwrap_err();
    assert!(matches!(&error, Error::Shader { kernel, .. } if kernel == "mine"), "{error}");
    error.to_string()
}

#[test]
fn it_runs_between_built_in_operations_in_one_batch() -> Result<()> {
    let gpu = untuned().build()?;
    let (kernel, x) = (affine(&gpu), counting(&gpu, &[3]));
    let y = x.add(&x)?;
    kernel.launch(&[10.0, 1.0]).input(&x).output(&y).run([1, 1, 1])?;
    kernel.launch(&[0.0, 100.0]).input(&x).output(&y).run([1, 1, 1])?;
    assert_eq!(values(&y.sub(&x)?), [101.0, 112.0, 123.0]);
    assert_eq!(gpu.statistics().submissions(), 1);
    Ok(())
}

#[test]
fn it_takes_any_view_and_an_input_that_is_its_output() -> Result<()> {
    let (kernel, whole) = (affine(gpu()), counting(gpu(), &[2, 3]));
    let transposed = counting(gpu(), &[2, 2]).transpose(0, 1)?;
    kernel.launch(&[10.0, 0.0]).input(&transposed).output(&whole.narrow(1, 1, 2)?).run([1, 1, 1])?;
    assert_eq!(values(&whole), [0.0, 1.0, 22.0, 3.0, 14.0, 35.0]);
    let row = whole.narrow(0, 1, 1)?;
    kernel.launch(&[1.0, 0.0]).input(&row).output(&row).run([1, 1, 1])?;
    assert_eq!(values(&whole), [0.0, 1.0, 22.0, 6.0, 28.0, 70.0]);
    Ok(())
}

#[test]
fn a_grid_has_three_axes_and_a_stray_write_stays_in_its_tensor() -> Result<()> {
    let source = "
        @group(0) @binding(1) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1) fn place(@builtin(workgroup_id) at: vec3u) {
            out[at.z * 6u + at.y * 2u + at.x] = at.z * 100u + at.y * 10u + at.x;
        }
        @compute @workgroup_size(1) fn stray(@builtin(workgroup_id) at: vec3u) { out[at.x] = 0xffffffffu; }";
    let kernel = |name| CustomKernel::<()>::builder(name, source).entry_point(name).build(gpu());
    let out = Tensor::zeros(gpu(), &[12], DType::U32)?;
    kernel("place")?.launch(&()).output(&out).run([2, 3, 2])?;
    assert_eq!(out.to_vec::<u32>()?, [0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121]);

    let flags = Tensor::zeros(gpu(), &[64], DType::Bool)?;
    kernel("stray")?.launch(&()).output(&flags.narrow(0, 0, 3)?).run([16, 1, 1])?;
    assert!(flags.to_vec::<bool>()?.into_iter().eq((0..64).map(|index| index < 3)));
    Ok(())
}

#[test]
fn a_compile_error_shows_the_line() {
    for (right, wrong, line) in [("affine.shift", "affine.drift", 7), ("x: array<f32>;", "x: array<f32;", 3)] {
        let message = compile_error::<[f32; 2]>(&AFFINE.replace(right, wrong), 1);
        assert!(message.contains(&format!("line {line}:")) && message.contains(wrong), "{message}");
    }
}

#[test]
fn a_declaration_that_the_shader_contradicts_is_an_error() {
    assert!(compile_error::<f32>(AFFINE, 1).contains("4 bytes of parameters"));
    assert!(compile_error::<()>(AFFINE, 1).contains("0 bytes of parameters"));
    assert!(compile_error::<[f32; 2]>(AFFINE, 0).contains("0 inputs"));
    let too_many = CustomKernel::<()>::builder("mine", AFFINE).inputs(usize::MAX).build(gpu());
    let too_long = CustomKernel::<[u32; 256]>::builder("mine", AFFINE).inputs(1).build(gpu());
    assert!(matches!((too_many, too_long), (Err(Error::LimitExceeded { .. }), Err(Error::LimitExceeded { .. }))));
}

#[test]
fn a_bad_launch_is_refused_and_spoils_nothing() -> Result<()> {
    let gpu = gpu_binding(true, 1024);
    let (kernel, x, y) = (affine(&gpu), counting(&gpu, &[2]), counting(&gpu, &[2]));
    let from = |input| kernel.launch(&[1.0, 1.0]).input(input);
    let (foreign, empty, large) = (counting(&untuned().build()?, &[2]), counting(&gpu, &[0]), counting(&gpu, &[257]));
    assert_refused(from(&x).run([1; 3]), &["0 outputs for affine"]);
    assert_refused(from(&foreign).output(&y).run([1; 3]), &["another `Gpu`"]);
    assert_refused(from(&empty).output(&y).run([1; 3]), &["not empty"]);
    assert_refused(from(&x).output(&y.broadcast_to(&[2, 2])?).run([1; 3]), &["broadcast"]);
    assert_refused(from(&x).output(&y).cost(Cost::new(f64::NAN, 1.0)).run([1; 3]), &["finite"]);
    assert!(matches!(from(&x).output(&y).run([1, u32::MAX, 1]), Err(Error::LimitExceeded { .. })));
    assert!(matches!(from(&large).output(&y).run([1; 3]), Err(Error::LimitExceeded { .. })));
    from(&empty).output(&empty).run([0, 1, 1])?;

    let source = "@group(0) @binding(1) var<storage, read_write> out: vec4f;
        @compute @workgroup_size(1) fn main() { out = vec4f(1.0); }";
    let wide = CustomKernel::<()>::builder("wide", source).build(&gpu)?;
    assert_refused(wide.launch(&()).output(&y).run([1; 3]), &["wide cannot bind"]);
    assert_eq!(values(&y), [0.0, 1.0]);
    Ok(())
}

#[test]
fn its_declared_cost_puts_it_in_the_profile_and_on_the_roofline() -> Result<()> {
    let gpu = untuned().build()?;
    let (kernel, x) = (affine(&gpu), vector(&gpu, &[1.0; 64]));
    let profiler = Profiler::start(&gpu, &Roofs::new(1e9, 1e10)?)?;
    let y = x.add(&x)?;
    for _ in 0..2 {
        kernel.launch(&[2.0, 0.0]).input(&x).output(&y).cost(Cost::new(1e5, 768.0)).run([1, 1, 1])?;
    }
    let profile = profiler.finish()?;
    let mine = profile.kernels().iter().find(|row| row.name() == "affine").expect("it has a row");
    assert_eq!((mine.calls(), mine.cost(), mine.bound()), (2, Cost::new(2e5, 1536.0), Bound::Compute));
    assert_eq!(profile.kernels().len(), 2);
    let html = profile.html();
    assert!(html[html.find("<svg").unwrap()..html.find("</svg>").unwrap()].contains("affine"));
    Ok(())
}

#[test]
fn a_tensor_that_the_declared_type_would_misread_is_refused() -> Result<()> {
    let takes = |declared: &str, dtype| {
        let source = format!(
            "struct Mixed {{ scale: f32, words: array<u32> }}
             @group(0) @binding(1) var<storage, read_write> x: {declared};
             @compute @workgroup_size(1) fn main() {{ _ = &x; }}"
        );
        let kernel = CustomKernel::<()>::builder("any", source).build(gpu())?;
        kernel.launch(&()).output(&Tensor::zeros(gpu(), &[64], dtype)?).run([1, 1, 1])
    };
    for (declared, dtype) in [("array<f32>", DType::F16), ("array<vec4f>", DType::U32), ("array<i32>", DType::F32)] {
        assert_refused(takes(declared, dtype), &[&format!("{dtype} [64] for binding 1"), "u32 words"]);
    }
    let halves = Tensor::full(gpu(), &[4], 1.0, DType::F16)?;
    assert_refused(
        affine(gpu()).launch(&[1.0, 0.0]).input(&halves).output(&counting(gpu(), &[4])).run([1, 1, 1]),
        &["f32"],
    );
    for declared in ["array<u32>", "array<vec2u>", "array<atomic<i32>>", "Mixed"] {
        [DType::F32, DType::F16, DType::Q8_0].into_iter().try_for_each(|dtype| takes(declared, dtype))?;
    }
    Ok(())
}
