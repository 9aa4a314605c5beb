//! A process that stands between a child and its owner, so that no descendant can get away.
//!
//! A daemon leaves its group, its session and its parent, and may hide its environment. But Linux
//! gives each orphan to its nearest ancestor that is a *subreaper*. So every child gets one of its
//! own, the *keeper*. The child's descendants are then exactly the processes below the keeper, and
//! they are all gone exactly when the keeper has no child left. At that point it exits.
//!
//! ```text
//! owner ──socket── keeper ──┬── child ── …
//!                           └── orphans ── …
//! ```
//!
//! Only the keeper reaps and signals, so no id is signalled after it could have been given out again.
//! When its owner dies, even by SIGKILL, it stops all of them by itself.
//!
//! The keeper is the fork that `Command::spawn` makes. It forks once more, and lets that copy go on
//! to the `exec`. As a fork of a program with threads, **it must not allocate, lock or panic**. On
//! Linux it executes the owner's program anew if it has much of the owner's memory, or a mapped file.
//!
//! | File | Runs in | Job |
//! |---|---|---|
//! | `handle` | The owner | Starts the keeper, and talks to it |
//! | `message` | Both | What they say |
//! | `split` | The fork | Becomes the keeper and the child |
//! | `dispositions` | The fork | Which signals each ignores and blocks |
//! | `burden`, `restart` | The keeper | Sheds the owner's memory |
//! | `serve` | The keeper | Its loop |
//! | `descendants`, `on_linux`, `elsewhere` | The keeper | How it finds descendants. Other systems show only the group |

#[cfg(target_os = "linux")]
mod burden;
mod descendants;
mod dispositions;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
mod handle;
mod message;
#[cfg(target_os = "linux")]
mod on_linux;
#[cfg(target_os = "linux")]
mod restart;
mod serve;
mod split;

#[cfg(not(target_os = "linux"))]
use self::elsewhere as platform;
pub use self::handle::Keeper;
#[cfg(target_os = "linux")]
use self::on_linux as platform;
