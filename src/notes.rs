//! The sentences that go with a figure.

/// Of sentences that each come with whether it holds, those that do.
pub fn those_that_hold(sentences: &[(bool, &str)]) -> Vec<String> {
    sentences.iter().filter(|(holds, _)| *holds).map(|(_, sentence)| (*sentence).to_owned()).collect()
}
