//! The tuner, and what operations do with its winners.

use std::fs;
use std::path::Path;
use std::time::Duration;

use ridgepoint::internal::cases::catalogue;
use ridgepoint::{DType, Error, Gpu, Tensor, Tuner, Tuning};

use crate::support::{assert_matches_twin, gpu};

const CASE: &str = "linear:1x60x64";
const CLASS: &str = "linear:1x64x64:f32";

fn open(folder: &Path, tuning: Tuning) -> Gpu {
    Gpu::builder().tuning_folder(folder).tuning(tuning).build().unwrap()
}

fn chosen(gpu: &Gpu) -> &'static str {
    catalogue::parse(CASE).unwrap().trace(gpu).unwrap().chosen()[0]
}

fn multiply(gpu: &Gpu) {
    let zeros = |shape: &[usize]| Tensor::zeros(gpu, shape, DType::F32).unwrap();
    let product = zeros(&[1, 64]).matmul(&zeros(&[60, 64]).transpose(0, 1).unwrap()).unwrap();
    assert_eq!(product.to_vec::<f32>().unwrap(), [0.0; 60]);
}

#[test]
#[ignore = "slow"]
fn winners_are_saved_and_used_unless_they_name_no_variant() {
    let folder = tempfile::tempdir().unwrap();
    let tuned_gpu = open(folder.path(), Tuning::Saved);
    let default = chosen(&tuned_gpu);
    let mut trials = Vec::new();
    let tuner = Tuner::new(&tuned_gpu).case(CASE).on_progress(|trial| trials.push(trial.clone()));
    let [tuned] = &tuner.run().unwrap()[..] else { panic!("the case has one class") };
    assert_eq!((tuned.class(), tuned.untried(), tuned.rejected().len()), (CLASS, 0, 0));
    assert_eq!(trials[0].description(), format!("{CASE} as {default}"));
    assert!(trials.iter().zip(0..).all(|(trial, done)| (trial.done(), trial.total()) == (done, trials.len())));
    assert_eq!(chosen(&tuned_gpu), tuned.variant());

    let file = tuned_gpu.tuning_file().unwrap();
    let saved = fs::read_to_string(file).unwrap();
    for (named, used) in [("matmul-tiled-32", "matmul-tiled-32"), ("matmul-units-128", default), ("../evil", default)] {
        fs::write(file, saved.replace(tuned.variant(), named)).unwrap();
        let reopened = open(folder.path(), Tuning::Saved);
        assert_eq!(chosen(&reopened), used);
        assert_matches_twin(&reopened, &catalogue::parse(CASE).unwrap());
        assert_eq!(chosen(&open(folder.path(), Tuning::Off)), default);
    }
}

#[test]
#[ignore = "slow"]
fn only_first_use_tuning_searches_and_writes_and_only_once() {
    let folder = tempfile::tempdir().unwrap();
    multiply(&open(folder.path(), Tuning::Saved));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let gpu = open(folder.path(), Tuning::OnFirstUse);
    multiply(&gpu);
    assert!(fs::read_to_string(gpu.tuning_file().unwrap()).unwrap().contains(CLASS));
    let later = open(folder.path(), Tuning::OnFirstUse);
    multiply(&later);
    assert_eq!(later.statistics().dispatches(), 1);
}

#[test]
fn a_spent_budget_still_tries_the_default_and_a_folder_that_cannot_be_made_is_passed_over() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let gpu = open(&file.path().join("below-a-file"), Tuning::Saved);
    let tuned = Tuner::new(&gpu).case(CASE).case("linear:1x8x8").budget(Duration::ZERO).run().unwrap();
    assert!(tuned.len() == 1 && tuned[0].untried() > 0 && tuned[0].default_seconds() == Some(tuned[0].seconds()));
}

#[test]
fn a_variant_whose_result_is_wrong_never_wins() {
    let folder = tempfile::tempdir().unwrap();
    let idle = open(folder.path(), Tuning::Saved).with_overrides(|overrides| overrides.skip_dispatches = true);
    assert!(matches!(Tuner::new(&idle).case(CASE).run(), Err(Error::WrongResult { .. })));
    assert!(!idle.tuning_file().unwrap().exists());
}

/// Tuning on first use runs the case that a class is named after, which must then face the same choice.
#[test]
fn every_class_names_a_case_of_that_class() {
    let usual = catalogue::usual().map(|name| catalogue::parse(&name).unwrap());
    let mut strays = Vec::new();
    for case in catalogue::checks().into_iter().chain(usual) {
        for choice in case.trace(gpu()).unwrap().choices.into_iter().filter(|choice| choice.candidates.len() > 1) {
            let trace = catalogue::parse(&choice.class.to_string()).and_then(|case| case.trace(gpu()));
            if !trace.as_ref().is_ok_and(|trace| trace.choices.iter().any(|again| again.class == choice.class)) {
                strays.push(format!("{} from {}: {:?}", choice.class, case.name, trace.map(|trace| trace.chosen())));
            }
        }
    }
    assert!(strays.is_empty(), "{strays:#?}");
}
