//! All of runfold's logic.

pub mod facts;
pub mod ids;
pub mod name;
pub mod pattern;
pub mod wire;
