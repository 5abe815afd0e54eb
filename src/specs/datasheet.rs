use serde::{Deserialize, Serialize};

use super::{Figure, Form, MatrixFormat, Memory, Spec};
use crate::notes::those_that_hold;

const UNLISTED_PARTS: &str = "the name also fits smaller parts that the table lacks";

/// How well a name matched the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Match {
    /// It names one row.
    Exact,
    /// Several parts share it, so figures are ranges.
    Ambiguous,
    /// It is a driver that runs on the CPU, which has no datasheet.
    Software,
    /// The table lacks it.
    Unknown,
}

/// What the table knows about one name: the rows that it may mean, and the range of each figure over them.
#[derive(Clone, Debug, PartialEq)]
pub struct Datasheet {
    query: String,
    matched: Match,
    candidates: Vec<Spec>,
    /// The name also fits parts with fewer cores than any candidate.
    has_unlisted_parts: bool,
    memory: Option<Memory>,
    notes: Vec<String>,
}

impl Datasheet {
    pub(super) fn new(query: &str, matched: Match, candidates: Vec<Spec>) -> Self {
        let query = query.trim().to_owned();
        Self { query, matched, candidates, has_unlisted_parts: false, memory: None, notes: Vec::new() }
    }

    pub(super) fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(super) fn with_unlisted_parts(self, has_unlisted_parts: bool) -> Self {
        Self { has_unlisted_parts, ..self }
    }

    /// Takes the bandwidth from the memory that is fitted, in place of the table's.
    #[must_use]
    pub fn with_memory(mut self, memory: Memory) -> Self {
        for candidate in &mut self.candidates {
            candidate.bandwidth = Some(memory.bandwidth_bytes_per_s());
        }
        Self { memory: Some(memory), ..self }
    }

    /// How well the name matched.
    pub fn matched(&self) -> Match {
        self.matched
    }

    /// The row's name if the match is exact, else the name that was looked up.
    pub fn name(&self) -> &str {
        match (self.matched, self.candidates.first()) {
            (Match::Exact, Some(row)) => row.name(),
            _ => &self.query,
        }
    }

    /// The rows that the name may mean. There are none for a software or unknown adapter.
    pub fn candidates(&self) -> &[Spec] {
        &self.candidates
    }

    /// Where the GPU is fitted, if the candidates agree.
    pub fn form(&self) -> Option<Form> {
        let form = self.candidates.first()?.form();
        form.filter(|_| self.candidates.iter().all(|row| row.form() == form))
    }

    /// The memory's peak bandwidth.
    pub fn bandwidth_bytes_per_s(&self) -> Figure {
        if let Some(memory) = &self.memory {
            return Figure::known(point(memory.bandwidth_bytes_per_s()));
        }
        if self.form() == Some(Form::Integrated) && self.candidates.iter().any(|row| row.bandwidth.is_none()) {
            return Figure::unknown("it depends on the memory that the machine's maker fitted");
        }
        if self.has_unlisted_parts && self.form() != Some(Form::Integrated) {
            return Figure::unknown(UNLISTED_PARTS);
        }
        self.span("bandwidth", |row| row.bandwidth.map(point))
    }

    /// The bandwidth of the best memory that an integrated GPU's chip takes.
    pub(crate) fn best_bandwidth_bytes_per_s(&self) -> Figure {
        self.span("best memory", |row| Some(point(row.best_memory.as_ref()?.bandwidth_bytes_per_s())))
    }

    /// The FP32 rate. A laptop part's range spans its power limits where the table has them, and the range of
    /// RDNA 3 and 4 runs from single to dual issue.
    pub fn f32_flops_per_s(&self) -> Figure {
        self.arithmetic("FP32 rate", Spec::fp32_range)
    }

    /// The FP64 rate outside the matrix units.
    pub fn f64_flops_per_s(&self) -> Figure {
        self.arithmetic("FP64 rate", |row| row.fp64.map(point))
    }

    /// The matrix units' dense rate. A GeForce's f16 range runs from f32 sums to f16 sums, which are twice as fast.
    pub fn dense_matrix_flops_per_s(&self, format: MatrixFormat) -> Figure {
        self.arithmetic(&format!("{} matrix rate", format.name()), |row| {
            let listed = row.dense_matrix_flops_per_s(format)?;
            let halves = format == MatrixFormat::F16 && row.matrix_rate_needs_f16_sums();
            let (slowest, fastest) = row.clock_shares();
            Some((slowest * if halves { listed / 2.0 } else { listed }, fastest * listed))
        })
    }

    /// The memory that the GPU has to itself.
    pub fn memory_bytes(&self) -> Figure {
        if self.candidates.iter().any(|row| row.memory_is_shared) {
            return Figure::unknown("an integrated GPU shares the machine's memory");
        }
        self.span("memory size", |row| Some((*row.memory_bytes.first()? as f64, *row.memory_bytes.last()? as f64)))
    }

    /// The last-level cache's size.
    pub fn cache_bytes(&self) -> Figure {
        self.span("cache size", |row| row.cache_bytes.map(|bytes| point(bytes as f64)))
    }

    /// Those of the [`notes`](Self::notes) that say what the name was taken to mean.
    #[doc(hidden)]
    pub fn name_notes(&self) -> &[String] {
        &self.notes
    }

    /// What a reader should know about these figures, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let any = |test: fn(&Spec) -> bool| self.candidates.iter().any(test);
        let caveats = [
            (any(|row| row.form == Some(Form::Laptop)), "A laptop part's FP32 rate depends on its power limit."),
            (any(Spec::dual_issue), "The higher FP32 rate needs dual issue, which few kernels achieve."),
            (
                any(|row| row.matrix_rate_needs_f16_sums() && !row.dense_matrix.is_empty()),
                "Summing in f32 halves the listed matrix rate.",
            ),
            (any(|row| row.form == Some(Form::Rack)), "The figures are totals for the whole rack."),
        ];
        let mut notes = self.notes.clone();
        notes.extend(self.memory.iter().map(|memory| format!("The bandwidth is that of the memory given, {memory}.")));
        notes.extend(those_that_hold(&caveats));
        notes
    }

    fn arithmetic(&self, what: &str, range: impl Fn(&Spec) -> Option<(f64, f64)>) -> Figure {
        if self.has_unlisted_parts {
            return Figure::unknown(UNLISTED_PARTS);
        }
        self.span(what, range)
    }

    /// The range over all candidates, which is unknown if any of them lacks the figure.
    fn span(&self, what: &str, range: impl Fn(&Spec) -> Option<(f64, f64)>) -> Figure {
        if let Some(row) = self.candidates.iter().find(|row| range(row).is_none()) {
            return Figure::unknown(format!("the table has no {what} for the {}", row.name()));
        }
        match self.candidates.iter().filter_map(range).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
            Some(range) => Figure::known(range),
            None if self.matched == Match::Software => Figure::unknown("a software adapter has no datasheet"),
            None => Figure::unknown("this GPU is not in the table"),
        }
    }
}

fn point(value: f64) -> (f64, f64) {
    (value, value)
}
