//! `ProjectDir`.

mod commands;
mod helpers;
mod life;
