//! The life of agents, sessions, subagent tasks and checkpoints in a3s-code-core.
//!
//! The tests share one agent and never call a model. Those that resume a session take the
//! multi-thread flavor, because `resume_session` blocks in place.

mod agents;
mod checkpoints;
mod closing;
mod resuming;
mod subagents;
