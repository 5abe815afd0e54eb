//! Seeded random programs of views and operations, valid and not, against a model on the host.
//!
//! The model knows no strides: a view is the list of places that its elements have in a shared array. Values are
//! small integers, so every result is exact, and most are read only at the end, so that batching and the pool are at
//! work.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use fastrand::Rng;
use ridgepoint::internal::reference::{Array, elementwise, matmul, reduce};
use ridgepoint::{DType, Error, Result, Tensor};

use crate::support::{gpu, values};

/// Up to here f16 holds every integer.
const LARGEST_VALUE: f64 = 2048.0;

#[derive(Clone)]
struct Model {
    cells: Rc<RefCell<Vec<f64>>>,
    places: Array,
    is_detached: bool,
}

impl Model {
    fn new(Array { shape, values }: Array) -> Self {
        let places = Array::new(&shape, (0..values.len()).map(|place| place as f64).collect());
        Self { cells: Rc::new(RefCell::new(values)), places, is_detached: false }
    }

    fn shape(&self) -> &[usize] {
        &self.places.shape
    }

    fn read(&self) -> Array {
        self.places.map(|place| self.cells.borrow()[place as usize])
    }

    fn view(&self, places: Array) -> Self {
        Self { places, ..self.clone() }
    }

    fn narrow(&self, axis: usize, start: usize, len: usize) -> Option<Self> {
        let mut shape = self.shape().to_vec();
        (start.checked_add(len)? <= std::mem::replace(shape.get_mut(axis)?, len)).then(|| {
            self.view(Array::from_fn(&shape, |index| {
                let mut index = index.to_vec();
                index[axis] += start;
                self.places.at(&index)
            }))
        })
    }

    fn broadcast_to(&self, shape: &[usize]) -> Option<Self> {
        (shape.len() <= 6 && common_shape(self.shape(), shape)? == shape)
            .then(|| self.view(Array::from_fn(shape, |index| self.places.at(index))))
    }

    /// A view where a step along each axis always moves by the same distance, and else a copy that refuses writes.
    fn reshape(&self, shape: &[usize]) -> Option<Self> {
        let fits = shape.len() <= 6 && shape.iter().product::<usize>() == self.places.values.len();
        let places = fits.then(|| Array::new(shape, self.places.values.clone()))?;
        let step = |axis| places.at(&Vec::from_iter((0..shape.len()).map(|other| usize::from(other == axis))));
        let strided = Array::from_fn(shape, |index| {
            let origin = places.values[0];
            origin + index.iter().enumerate().map(|(axis, &i)| i as f64 * (step(axis) - origin)).sum::<f64>()
        });
        let view = self.view(places.clone());
        Some(if strided == places { view } else { Self { is_detached: true, ..Self::new(view.read()) } })
    }

    fn contiguous(&self) -> Self {
        let is_dense = self.places.values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        if is_dense { self.clone() } else { Self::new(self.read()) }
    }

    fn copy_from(&self, source: &Self) -> Option<Self> {
        let places: Vec<_> = self.places.values.iter().map(|&place| place as usize).collect();
        let is_writable = !self.is_detached && HashSet::<_>::from_iter(&places).len() == places.len();
        let new = source.broadcast_to(self.shape()).filter(|_| is_writable)?.read();
        places.into_iter().zip(new.values).for_each(|(place, value)| self.cells.borrow_mut()[place] = value);
        Some(self.clone())
    }

    fn matmul(&self, other: &Self) -> Option<Self> {
        let batch = |x: &Self| x.shape()[..x.shape().len().saturating_sub(2)].to_vec();
        common_shape(&batch(self), &batch(other))?;
        let plain = matmul::Options {
            beside: &[],
            norm: None,
            gated: None,
            alpha: 1.0,
            bias: None,
            activation: None,
            residual: None,
        };
        (self.shape().last()? == other.shape().get(batch(other).len())?)
            .then(|| Self::new(matmul::matmul(&self.read(), &other.read(), false, plain).to_array()))
    }

    fn reduce(&self, axes: &[usize], function: fn(&[f64]) -> f64, takes_empty: bool) -> Option<Self> {
        let is_sound = |&axis: &usize| self.shape().get(axis).is_some_and(|&size| size > 0 || takes_empty);
        (axes.iter().all(is_sound) && HashSet::<_>::from_iter(axes).len() == axes.len())
            .then(|| Self::new(reduce::over(&self.read(), axes, function)))
    }
}

fn common_shape(first: &[usize], second: &[usize]) -> Option<Vec<usize>> {
    let size = |shape: &[usize], from_end| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    let common = |sizes| match sizes {
        (1, size) | (size, 1) => Some(size),
        (size, other) => (size == other).then_some(size),
    };
    (0..first.len().max(second.len())).rev().map(|axis| common((size(first, axis), size(second, axis)))).collect()
}

fn any_shape(random: &mut Rng) -> Vec<usize> {
    let rank = random.choice([0, 1, 2, 2, 2, 3, 3, 4]).unwrap();
    (0..rank).map(|_| if random.u8(..40) == 0 { 0 } else { random.choice([1, 2, 3, 4, 4]).unwrap() }).collect()
}

/// A number below `bound`, but now and then `bound` itself or one that overflows whatever is added to it.
fn mostly_below(bound: usize, random: &mut Rng) -> usize {
    match random.u8(..24) {
        0 => bound,
        1 => usize::MAX,
        _ => random.usize(..bound.max(1)),
    }
}

/// One random call: how it reads, what it gave, and what the model gives if the call is valid.
fn step(known: &[(Tensor, Model)], random: &mut Rng) -> (String, Result<Tensor>, Option<Model>) {
    let [(x, model), (y, other)] = [(); 2].map(|()| random.choice(known).unwrap());
    let [axis, second] = [(); 2].map(|()| mostly_below(x.rank(), random));
    let axes = [axis, second][..random.usize(..=2)].to_vec();
    let single = |tensor: &Tensor| tensor.cast(DType::F32);
    let (call, outcome, expected) = match random.u8(..14) {
        0 | 1 => {
            let expected = (axis.max(second) < x.rank()).then(|| model.view(model.places.transpose(axis, second)));
            (format!("transpose({axis}, {second})"), x.transpose(axis, second), expected)
        }
        2 | 3 => {
            let size = x.shape().get(axis).copied().unwrap_or(1);
            let start = mostly_below(size, random);
            let len = size.saturating_sub(start).wrapping_sub(mostly_below(size.saturating_sub(start), random));
            (format!("narrow({axis}, {start}, {len})"), x.narrow(axis, start, len), model.narrow(axis, start, len))
        }
        4 => {
            let shape = if random.bool() { [&[2], x.shape()].concat() } else { y.shape().to_vec() };
            (format!("broadcast_to({shape:?})"), x.broadcast_to(&shape), model.broadcast_to(&shape))
        }
        5 | 6 => {
            let mut shape = vec![random.usize(1..=4), random.usize(1..=2)];
            shape.push(x.len() / (shape[0] * shape[1]));
            random.shuffle(&mut shape);
            (format!("reshape({shape:?})"), x.reshape(&shape), model.reshape(&shape))
        }
        7 => ("contiguous()".into(), x.contiguous(), Some(model.contiguous())),
        8 => {
            let dtype = random.choice([DType::F32, DType::F16]).unwrap();
            let expected = if dtype == x.dtype() { model.clone() } else { Model::new(model.read()) };
            (format!("cast({dtype})"), x.cast(dtype), Some(expected))
        }
        // Whether an empty view counts as broadcast is not the model's to say.
        9 | 10 if !x.is_empty() => {
            (format!("copy_from({y:?})"), x.copy_from(y).map(|()| x.clone()), model.copy_from(other))
        }
        11 => {
            let product = single(x).and_then(|x| x.matmul(&single(y)?));
            (format!("matmul({y:?})"), product, model.matmul(other))
        }
        12 if !axes.is_empty() && random.bool() => {
            let largest = |row: &[f64]| row[reduce::argmax(row)];
            (format!("max({axes:?})"), single(x).and_then(|x| x.max(&axes)), model.reduce(&axes, largest, false))
        }
        12 if !axes.is_empty() => {
            (format!("sum({axes:?})"), single(x).and_then(|x| x.sum(&axes)), model.reduce(&axes, reduce::sum, true))
        }
        _ => {
            let is_valid = x.dtype() == y.dtype() && common_shape(x.shape(), y.shape()).is_some();
            let difference = || Model::new(elementwise::zip(&model.read(), &other.read(), |a, b| a - b));
            (format!("sub({y:?})"), x.sub(y), is_valid.then(difference))
        }
    };
    (format!("{x:?}.{call}"), outcome, expected)
}

/// Runs one program, and returns how many of its calls were valid.
fn run(seed: u64, calls: usize) -> usize {
    let mut random = Rng::with_seed(seed);
    let start = |shape: Vec<usize>, random: &mut Rng| {
        let array = Array::from_fn(&shape, |_| random.i8(-4..=4).into());
        let numbers: Vec<_> = array.values.iter().map(|&value| value as f32).collect();
        (Tensor::from_slice(gpu(), &shape, &numbers).unwrap(), Model::new(array))
    };
    let mut known: Vec<_> = (0..3).map(|_| start(any_shape(&mut random), &mut random)).collect();
    let (mut history, mut valid) = (format!("program {seed}"), 0);
    let compare = |(tensor, model): &(Tensor, Model), history: &str| {
        let got = values(&tensor.cast(DType::F32).unwrap()).into_iter().map(f64::from).collect();
        assert_eq!(Array::new(tensor.shape(), got), model.read(), "{tensor:?} after {history}");
    };

    for _ in 0..calls {
        let (call, outcome, expected) = step(&known, &mut random);
        history += &format!("\n{call}");
        match (outcome, expected) {
            (Err(Error::InvalidArgument { .. }), None) => continue,
            (Ok(tensor), Some(model)) => {
                assert_eq!(tensor.shape(), model.shape(), "{history}");
                if tensor.len() <= 2000 && model.read().values.iter().all(|value| value.abs() <= LARGEST_VALUE) {
                    known.push((tensor, model));
                }
            }
            (outcome, expected) => panic!("{history}\ngave {outcome:?}, where valid is {}", expected.is_some()),
        }
        valid += 1;
        if known.len() > 8 {
            let dropped = known.swap_remove(random.usize(..known.len()));
            if random.u8(..4) == 0 {
                compare(&dropped, &history);
            }
        }
    }
    known.iter().for_each(|pair| compare(pair, &history));
    valid
}

#[test]
fn random_programs_agree_with_the_model() {
    let (programs, calls) = (300, 40);
    let valid: usize = (0..programs).map(|seed| run(seed, calls)).sum();
    let share = valid as f64 / (programs as usize * calls) as f64;
    assert!((0.3..0.9).contains(&share), "{share} of the calls were valid, which tests one side too little");
}
