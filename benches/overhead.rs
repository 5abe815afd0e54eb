//! The host's time for a chain of 1,000 small additions, beside hand-written wgpu that records the same dispatches into
//! one pass with prebuilt bind groups. Replay may take 1.5 times as long, and plain calls 4 times.
//!
//! A time is by the wall clock, from the first call until the last submission has returned. The three ways alternate,
//! so that a drift in the machine's speed reaches them all.

use std::process::ExitCode;
use std::time::Instant;

use ridgepoint::{DType, Gpu, Result, Tensor, wgpu};

const OPERATIONS: usize = 1000;
const LEN: usize = 256;
const ROUNDS: usize = 41;
const MOST_GROWTH: f64 = 6.0;

const ADD: &str = "
@group(0) @binding(0) var<uniform> quads: u32;
@group(0) @binding(1) var<storage, read> a: array<vec4f>;
@group(0) @binding(2) var<storage, read> b: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> sum: array<vec4f>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < quads { sum[id.x] = a[id.x] + b[id.x]; }
}";

/// Submits the chain, and gives the tensor in which it ends.
type Way<'a> = &'a dyn Fn() -> Result<Tensor>;

fn main() -> Result<ExitCode> {
    // `cargo test --all-targets` runs this too, and timings make no test.
    if !std::env::args().any(|argument| argument == "--bench") {
        println!("overhead runs only under `cargo bench`");
        return Ok(ExitCode::SUCCESS);
    }
    let gpu = Gpu::new()?;
    println!("{}", gpu.adapter());
    let (zeros, ones) = (Tensor::zeros(&gpu, &[LEN], DType::F32)?, Tensor::from_slice(&gpu, &[LEN], &[1.0f32; LEN])?);
    let chain = || (0..OPERATIONS).try_fold(zeros.clone(), |sum, _| sum.add(&ones));
    let submit = |encode: &dyn Fn(&mut wgpu::CommandEncoder) -> Result<()>, end: &Tensor| {
        let mut encoder = gpu.wgpu_device().create_command_encoder(&Default::default());
        encode(&mut encoder)?;
        gpu.wgpu_queue().submit([encoder.finish()]);
        Ok(end.clone())
    };
    let (by_hand, (sequence, replayed)) = (ByHand::new(&gpu, &zeros, &ones)?, gpu.capture(chain)?);
    let ways: [(&str, f64, Way); 3] = [
        ("hand-written wgpu", 1.0, &|| submit(&|encoder| by_hand.encode(encoder), &by_hand.end)),
        ("replay", 1.5, &|| submit(&|encoder| sequence.replay(encoder), &replayed)),
        ("plain calls", 4.0, &|| chain().and_then(|end| gpu.flush().map(|()| end))),
    ];

    let mut seconds = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for ((name, _, way), seconds) in ways.iter().zip(&mut seconds) {
            let start = Instant::now();
            let end = way()?;
            seconds.push(start.elapsed().as_secs_f64());
            assert_eq!(end.to_vec::<f32>()?, [OPERATIONS as f32; LEN], "{name}");
        }
    }
    let medians = seconds.map(|mut seconds| *seconds.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    let mut all_within = true;
    for ((name, most, _), median) in ways.into_iter().zip(medians) {
        let (ratio, each) = (median / medians[0], median * 1e6 / OPERATIONS as f64);
        println!("{name:<18}{each:>7.2} µs an operation {ratio:>6.2} times (at most {most})");
        all_within &= ratio <= most;
    }
    let growth = capture_growth(&gpu, &ones)?;
    println!("Capturing 4 times as many kept results takes {growth:.1} times as long (at most {MOST_GROWTH})");
    all_within &= growth <= MOST_GROWTH;
    Ok(if all_within { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The time to capture 8,000 additions whose results are kept, over that for 2,000: the median of five rounds.
fn capture_growth(gpu: &Gpu, x: &Tensor) -> Result<f64> {
    let seconds = |count: usize| -> Result<f64> {
        gpu.sync().map(|()| gpu.release_unused())?;
        let start = Instant::now();
        let _kept = gpu.capture(|| (0..count).map(|_| x.add(x)).collect::<Result<Vec<_>>>())?;
        Ok(start.elapsed().as_secs_f64())
    };
    let mut ratios = (0..5).map(|_| Ok(seconds(8000)? / seconds(2000)?)).collect::<Result<Vec<_>>>()?;
    Ok(*ratios.select_nth_unstable_by(2, f64::total_cmp).1)
}

/// The chain in plain wgpu, back and forth between two buffers.
struct ByHand {
    pipeline: wgpu::ComputePipeline,
    /// For the first step, the odd steps and the later even ones.
    bind_groups: [wgpu::BindGroup; 3],
    end: Tensor,
}

impl ByHand {
    fn new(gpu: &Gpu, zeros: &Tensor, ones: &Tensor) -> Result<Self> {
        use wgpu::util::DeviceExt;
        let (device, source) = (gpu.wgpu_device(), wgpu::ShaderSource::Wgsl(ADD.into()));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let (contents, usage) = (&(LEN as u32 / 4).to_le_bytes(), wgpu::BufferUsages::UNIFORM);
        let quads = device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
        let bind = |from: &Tensor, to: &Tensor| -> Result<_> {
            let slices = [quads.slice(..), from.as_wgpu()?, ones.as_wgpu()?, to.as_wgpu()?];
            let entries = [0, 1, 2, 3].map(|binding| {
                let resource = slices[binding as usize].buffer().as_entire_binding();
                wgpu::BindGroupEntry { binding, resource }
            });
            let layout = &pipeline.get_bind_group_layout(0);
            Ok(device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }))
        };
        let (middle, end) = (zeros.copy()?, zeros.copy()?);
        let bind_groups = [bind(zeros, &middle)?, bind(&middle, &end)?, bind(&end, &middle)?];
        Ok(Self { pipeline, bind_groups, end })
    }

    fn encode(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for step in 0..OPERATIONS {
            pass.set_bind_group(0, &self.bind_groups[if step == 0 { 0 } else { 2 - step % 2 }], &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        Ok(())
    }
}
