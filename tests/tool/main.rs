//! Runs the command-line tool as a user would.

mod check;
mod collect;
mod conventions;
mod predict;
mod roofline;
mod run;
mod show;
mod spec;
mod tune;
