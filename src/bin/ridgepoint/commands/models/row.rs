//! How one model would run, and at which quantisation.

use ridgepoint::Error;
use ridgepoint::internal::models::Installed;
use ridgepoint::internal::units::format;
use ridgepoint::predict::{Encoding, Hardware, Model, Prediction, Predictor};
use serde_json::{Value, json};

pub const HEADINGS: [&str; 8] = ["Model", ">Size", "Weights", ">Memory", ">Context", ">Prompt", ">Decoding", "Note"];

/// From the best down to the smallest that most people find good enough.
const QUANTISATIONS: [&str; 5] = ["q8_0", "q6_k", "q5_k_m", "q4_k_m", "q3_k_m"];

pub struct Row {
    name: String,
    /// The program that keeps it, if it is installed.
    store: Option<&'static str>,
    /// The error says why its files cannot be read.
    plan: ridgepoint::Result<Plan>,
}

struct Plan {
    parameters: u64,
    is_cut_short: bool,
    prediction: Prediction,
    longest_context: Option<u64>,
    /// The quantisation to download in its place, for an installed model that does not fit.
    smaller: Option<String>,
}

impl Row {
    /// It is judged as it is stored.
    pub fn installed(installed: &Installed, hardware: &Hardware) -> Self {
        let plan = installed.read().and_then(|model| {
            let mut plan = Plan::new(&model, &Predictor::new(&model, hardware))?;
            if plan.prediction.fits() == Some(false) {
                plan.smaller = best_that_fits(&model, hardware).map(|encoding| encoding.to_string());
            }
            Ok(plan)
        });
        Self { name: installed.name.clone(), store: Some(installed.store), plan }
    }

    /// It is judged at the best quantisation that fits, or else at its usual one.
    pub fn well_known(model: &Model, hardware: &Hardware) -> Self {
        let usual = Predictor::new(model, hardware);
        // A model that was trained at 4 bits gains nothing from more.
        let is_final = usual.run().is_ok_and(|prediction| prediction.weights() == "mxfp4");
        let predictor =
            best_that_fits(model, hardware).filter(|_| !is_final).into_iter().fold(usual, Predictor::weights);
        Self { name: model.name().to_owned(), store: None, plan: Plan::new(model, &predictor) }
    }

    pub fn usable_bytes(&self) -> Option<u64> {
        Some(self.plan.as_ref().ok()?.prediction.usable_bytes()?.0)
    }

    pub fn cells(&self) -> [String; HEADINGS.len()] {
        let mut cells = self.plan.as_ref().map(Plan::cells).unwrap_or_default();
        if let Err(error) = &self.plan {
            cells[HEADINGS.len() - 1] =
                if let Error::File { cause, .. } = error { cause.clone() } else { error.to_string() };
        }
        cells[0].clone_from(&self.name);
        // Names and causes come from files, and must not steer a terminal.
        cells.map(|cell| cell.replace(char::is_control, " "))
    }

    pub fn json(&self) -> Value {
        let mut json = match &self.plan {
            Ok(plan) => plan.json(),
            Err(error) => json!({ "error": error.to_string() }),
        };
        (json["name"], json["installed_for"]) = (self.name.as_str().into(), self.store.into());
        json
    }
}

fn best_that_fits(model: &Model, hardware: &Hardware) -> Option<Encoding> {
    let fits = |encoding: &Encoding| {
        Predictor::new(model, hardware)
            .weights(encoding.clone())
            .run()
            .is_ok_and(|prediction| prediction.fits() == Some(true))
    };
    QUANTISATIONS.iter().filter_map(|name| name.parse().ok()).find(fits)
}

impl Plan {
    fn new(model: &Model, predictor: &Predictor) -> ridgepoint::Result<Self> {
        let (prediction, longest_context) = (predictor.run()?, predictor.longest_context()?);
        Ok(Self {
            parameters: model.parameters(),
            is_cut_short: model.is_cut_short(),
            prediction,
            longest_context,
            smaller: None,
        })
    }

    /// It is not predicted for a model that is partly in system memory.
    fn prompt_rate(&self) -> Option<(f64, f64)> {
        Some(self.prediction.first_token().filter(|_| self.prediction.fits() != Some(false))?.expected_tokens_per_s())
    }

    fn decoding_rate(&self) -> Option<(f64, f64)> {
        match self.prediction.fits() {
            Some(false) => self.prediction.offload().map(|offload| offload.expected_tokens_per_s()),
            _ => Some(self.prediction.decode().expected_tokens_per_s()),
        }
    }

    fn cells(&self) -> [String; HEADINGS.len()] {
        let prediction = &self.prediction;
        let number = |rate: f64| if rate < 10.0 { format!("{rate:.1}") } else { format::grouped(rate.round() as u64) };
        let rate = |range: Option<(f64, f64)>| {
            range.map(|(low, high)| format!("{}-{}", number(low), number(high))).unwrap_or_default()
        };
        let notes = [
            prediction.too_large().then(|| "will not run".into()),
            prediction.offload().map(|_| "partly on the CPU".into()),
            self.smaller.as_ref().map(|smaller| format!("{smaller} would fit")),
            (!prediction.kv_cache_known()).then(|| "KV cache unknown".into()),
            self.is_cut_short.then(|| "the file is cut short".into()),
        ];
        [
            String::new(),
            format::count(self.parameters as f64),
            match prediction.weights() {
                "as stored" => format!("{:.1} bits", prediction.bits_per_weight()),
                name => name.to_owned(),
            },
            format::memory(prediction.needed_bytes() as f64),
            self.longest_context.map(format::grouped).unwrap_or_default(),
            rate(self.prompt_rate()),
            rate(self.decoding_rate()),
            notes.into_iter().flatten().collect::<Vec<String>>().join("; "),
        ]
    }

    fn json(&self) -> Value {
        let prediction = &self.prediction;
        json!({
            "parameters": self.parameters,
            "weights": prediction.weights(),
            "bits_per_weight": prediction.bits_per_weight(),
            "needed_bytes": prediction.needed_bytes(),
            "fits": prediction.fits(),
            "too_large": prediction.too_large(),
            "smaller_weights_that_fit": self.smaller,
            "longest_context": self.longest_context,
            "prompt_tokens_per_s": self.prompt_rate(),
            "decode_tokens_per_s": self.decoding_rate(),
            "notes": prediction.notes(),
        })
    }
}
