//! The matmul and attention calls of a model, each as a case of its own.

use super::Shape;
use crate::DType;
use crate::cases::catalogue::attention::{Setup, over_a_cache};
use crate::cases::catalogue::matmul::Product;
use crate::cases::{Input, Trial};

/// The twin holds a weight in f64 on the host, so a variant is verified on about this many of its columns.
const VERIFIED_COLUMNS: usize = 256;

impl Shape {
    /// Those of a step of decoding, and then those of a prompt of `prompt_tokens`.
    pub fn trials(&self, prompt_tokens: usize) -> Vec<Trial> {
        let mut formats = self.layers.clone();
        formats.sort_by_key(|dtypes| dtypes.map(DType::name));
        formats.dedup();
        let logits = trial(&[([self.vocabulary, self.hidden], self.head)], 1, Product::normalized);
        let mut trials = vec![logits];
        for tokens in [1, prompt_tokens] {
            for dtypes in &formats {
                let weights: Vec<_> = self.matrices().into_iter().zip(*dtypes).collect();
                let widening = if self.gated { Product::normalized_and_gated } else { Product::normalized };
                trials.extend([
                    trial(&weights[4..5], tokens, widening),
                    trial(&weights[5..], tokens, Product::linear),
                    trial(&weights[..3], tokens, Product::normalized),
                    trial(&weights[3..4], tokens, Product::linear),
                ]);
            }
            let setup = over_a_cache(&[self.heads, tokens, prompt_tokens, self.head_size], DType::F16);
            let cache = Input::random(&[1, self.kv_heads, prompt_tokens, self.head_size], DType::F16);
            trials.push(Trial { cold: true, ..Setup { k: cache.clone(), v: cache, ..setup }.case().into() });
        }
        trials
    }
}

/// `rows` times the `weights`, which lie beside each other.
fn trial(weights: &[([usize; 2], DType)], rows: usize, product: fn(&[usize], DType) -> Product) -> Trial {
    let case = |kept_columns: fn(usize) -> usize| {
        let ([columns, depth], dtype) = weights[0];
        let input =
            |&([columns, depth], dtype): &([usize; 2], DType)| Input::random(&[kept_columns(columns), depth], dtype);
        let neighbours = weights[1..].iter().map(input).collect();
        Product { neighbours, ..product(&[rows, kept_columns(columns), depth], dtype) }.fast().case()
    };
    // The remainder keeps the last tile as ragged as it is.
    let narrow = case(|columns| columns.min(VERIFIED_COLUMNS + columns % VERIFIED_COLUMNS));
    Trial { case: case(|columns| columns), stand_in: Some(narrow), cold: true }
}
