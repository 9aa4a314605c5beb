//! Each system's lifecycle is checked for races, with no gates and no model.

mod gateway;
mod sandbox;
mod terminals;
