//! `#[track]`.
//!
//! | File | Job |
//! |---|---|
//! | `model`, `parse`, `validate` | The block or function, with the roles that the attribute gives its methods |
//! | `expand` | Writes it again |
//! | `tracked`, `conversions` | Puts the stages of a [`call`](crate::call) around the body of a method with roles |
//! | `own_method` | Marks every other method as the manager's own |
//! | `declaration`, `callbacks`, `exists`, `invoke` | The static that describes the manager, and how teardown calls it |

mod attribute;
mod callbacks;
mod conversions;
mod declaration;
mod exists;
mod expand;
mod invoke;
mod model;
mod own_method;
mod parse;
mod tracked;
mod validate;

pub(crate) use self::attribute::attribute;
