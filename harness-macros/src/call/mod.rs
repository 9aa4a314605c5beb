//! What `#[session_proxy]` and `#[track]` have in common: a method with roles, as a library `Call`.
//!
//! | File | Job |
//! |---|---|
//! | `roles`, `options` | A method's roles, and how they are read |
//! | `signature` | What a return type means |
//! | `validate` | The rules for roles |
//! | `ids`, `stages` | The statements that find a call's ids, and that drive it |

pub(crate) mod ids;
pub(crate) mod options;
pub(crate) mod roles;
pub(crate) mod signature;
pub(crate) mod stages;
pub(crate) mod validate;
