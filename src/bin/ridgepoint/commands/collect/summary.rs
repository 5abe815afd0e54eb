//! The account of a whole run, for people and as JSON.

use std::env::consts::{ARCH, OS};
use std::time::Duration;

use ridgepoint::internal::units::format;
use ridgepoint::roofline::Report;
use serde_json::{Value, json};

use super::pytorch;
use super::record::{Record, list};
use super::step::Step;
use crate::output::{paragraphs, table};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Summary {
    limit: Duration,
    records: Vec<Record>,
}

impl Summary {
    pub fn new(limit: Duration) -> Self {
        Self { limit, records: Vec::new() }
    }

    pub fn add(&mut self, record: Record) {
        self.records.push(record);
    }

    pub fn faulty_steps(&self) -> impl Iterator<Item = Step> {
        self.records.iter().filter(|record| record.is_faulty()).map(|record| record.step)
    }

    pub fn json(&self) -> Value {
        let steps = self.records.iter().map(|record| {
            json!({
                "step": record.step.to_string(),
                "ending": record.ending.to_string(),
                "seconds": record.time.as_secs_f64(),
                "faulty": record.is_faulty(),
                "remarks": record.remarks(),
            })
        });
        json!({
            "format": 1,
            "version": VERSION,
            "os": OS,
            "arch": ARCH,
            "limit_seconds": self.limit.as_secs_f64(),
            "steps": steps.collect::<Value>(),
        })
    }

    pub fn text(&self) -> String {
        let time = |time: Duration| format::seconds(time.as_secs_f64());
        let rows = (self.records.iter())
            .map(|record| [record.step.to_string(), record.ending.to_string(), time(record.time), record.remarks()]);
        let main = self.values(Step::Main).first().and_then(|report| Report::from_json(&report.to_string()).ok());
        let reports = self.values(Step::Main).iter().chain(self.values(Step::Bench));
        let kernels: Vec<_> = reports.flat_map(|report| list(report, "kernels")).collect();
        paragraphs([
            format!("ridgepoint {VERSION} on {OS} {ARCH}, with a limit of {}", time(self.limit)),
            table(&["Step", "Ending", ">Time", "Remarks"], rows),
            main.map(|report| report.to_string().trim_end().to_owned()).unwrap_or_default(),
            pytorch::comparison(self.values(Step::Pytorch), &kernels).unwrap_or_default(),
        ])
    }

    fn values(&self, step: Step) -> &[Value] {
        self.records.iter().find(|record| record.step == step).map_or(&[], |record| &record.values)
    }
}
