//! What the operations that work along an axis share: seeing tensors as rows, and giving each row a team.

mod layout;
mod team;

pub use layout::{RowLayout, as_rows, narrowed, starts_on_quads};
pub use team::{Team, Teams};
