//! Finds the user's code that closes a session, or that says whether it exists.
//!
//! A proxy of the test comes first, then a tracked method, and last a shared proxy that the test does
//! not hold. Among several, the declaration through which the session was created comes first.

use std::any::Any;
use std::sync::Arc;

use futures_util::FutureExt;

use super::account::{Account, Seat, View};
use super::block::{Access, Block, Callbacks, Question};
use super::id::Id;
use super::instance::Pointer;
use super::method::Method;
use super::registry;
use crate::fixtures::shared::Value;
use crate::util::future::Job;

/// The declarations that lead to a session's manager. It keeps that manager alive.
pub(super) struct Hooks(Vec<Hook>);

enum Hook {
    /// The second is its manager.
    Proxy(
        Seat,
        #[expect(dead_code, reason = "it is only kept alive")] Value,
    ),
    Tracked(TrackedHook),
}

#[derive(Clone)]
struct TrackedHook {
    callbacks: &'static Callbacks,
    pointer: Pointer,
    /// The level of the pointer that the callbacks take.
    depth: usize,
    needs_lock: bool,
}

impl Hooks {
    /// `method` has created the session, or is creating it, for the view with this number.
    pub fn find(account: &Arc<Account>, method: &'static Method, view: usize) -> Self {
        let seat = |(number, view): (usize, Arc<View>)| {
            let manager = view.hooks.manager()?;
            let account = Arc::clone(account);
            Some(Hook::Proxy(
                Seat {
                    account,
                    view,
                    number,
                },
                manager,
            ))
        };
        let mut hooks = Vec::new();
        for (number, other) in account.views().into_iter().enumerate() {
            let is_wanted = number == view || !other.is_shut_down();
            if is_wanted && let Some(hook) = seat((number, other)) {
                let position = if number == view { 0 } else { hooks.len() };
                hooks.insert(position, hook);
            }
        }

        let own = method
            .tracked()
            .and_then(|own| Some((own.block, own.access?)));
        for (block, access) in own.into_iter().chain(registry::accesses()) {
            hooks.extend(TrackedHook::find(account, block, access).map(Hook::Tracked));
        }
        if !account.has_view(|_| true) {
            for holder in account.instance.holders() {
                if let Some(shared) = holder.view.get()
                    && let Some(SharedView { view, books }) = shared.downcast_ref::<SharedView>()
                    && *books == account.books.address()
                {
                    hooks.extend(seat((0, Arc::clone(view))));
                }
            }
        }
        Self(hooks)
    }

    pub fn can_close(&self) -> bool {
        self.0.iter().any(|hook| match hook {
            Hook::Proxy(..) => true,
            Hook::Tracked(tracked) => tracked.callbacks.close.is_some(),
        })
    }

    /// Returns `None` if nothing can close it, as when its manager has been dropped.
    pub fn close(&self, id: &Id) -> Option<Job<'static>> {
        self.0.iter().find_map(|hook| match hook {
            Hook::Proxy(seat, _) => seat.view.hooks.close(seat.clone(), id.clone()),
            Hook::Tracked(tracked) => Some(tracked.call(tracked.callbacks.close?, id)),
        })
    }

    /// Whether the manager can be asked if it still has a session.
    pub fn can_ask(&self, id: &Id) -> bool {
        self.exists(id).is_some() || self.list_if_all_are_owned().is_some()
    }

    /// Returns `None` if there is no `exists` to ask.
    pub fn exists(&self, id: &Id) -> Option<Job<'static, bool>> {
        self.0.iter().find_map(|hook| match hook {
            Hook::Proxy(seat, _) => {
                Some(seat.view.hooks.exists(seat.clone(), id.clone())? as Job<'_, bool>)
            }
            Hook::Tracked(tracked) => Some(tracked.call(tracked.callbacks.exists?, id)),
        })
    }

    /// Does what [`exists`](Self::exists) does, for a caller in the middle of a call. It also returns
    /// `None` if the question needs the manager's lock.
    pub fn exists_sendable(&self, id: &Id) -> Option<Question<'static>> {
        self.0.iter().find_map(|hook| match hook {
            Hook::Proxy(seat, _) => seat.view.hooks.exists(seat.clone(), id.clone()),
            Hook::Tracked(tracked) => tracked.exists_sendable(id),
        })
    }

    /// Lists the manager's sessions, if a proxy says that all of them are the test's.
    pub fn list_if_all_are_owned(&self) -> Option<Job<'static, Vec<Id>>> {
        self.0.iter().find_map(|hook| match hook {
            Hook::Proxy(seat, _) if seat.view.owns_all => seat.view.hooks.list(seat.clone()),
            Hook::Proxy(..) | Hook::Tracked(_) => None,
        })
    }
}

/// The view that all tests have of a shared proxy, as its holder keeps it.
pub(crate) struct SharedView {
    pub view: Arc<View>,
    /// The address of the books that it is a view of.
    pub books: usize,
}

impl TrackedHook {
    fn find(account: &Account, block: &'static Block, access: &'static Access) -> Option<Self> {
        let id_type = account.books.id_type;
        if (access.id_type)() != id_type {
            return None;
        }
        for holder in account.instance.holders() {
            let found = match access.locate {
                Some(_) => registry::locate(&holder.pointer, access)
                    .map(|(depth, located)| (depth, located.needs_lock)),
                None if holder.is_for(block) => Some((0, false)),
                None => None,
            };
            if let Some((depth, needs_lock)) = found
                && Arc::ptr_eq(
                    &account.instance.books_of_block(block, id_type),
                    &account.books,
                )
            {
                return Some(Self {
                    callbacks: &access.callbacks,
                    pointer: holder.pointer.clone(),
                    depth,
                    needs_lock,
                });
            }
        }
        None
    }

    fn value(&self) -> &dyn Any {
        self.pointer.levels()[self.depth].value.unwrap_or(&())
    }

    fn call<T: 'static>(
        &self,
        callback: for<'a> fn(&'a dyn Any, &'a Id) -> Job<'a, T>,
        id: &Id,
    ) -> Job<'static, T> {
        let this = self.clone();
        let id = id.clone();
        async move { callback(this.value(), &id).await }.boxed_local()
    }

    fn exists_sendable(&self, id: &Id) -> Option<Question<'static>> {
        let callback = self
            .callbacks
            .exists_sendable
            .filter(|_| !self.needs_lock)?;
        let this = self.clone();
        let id = id.clone();
        let question = async move {
            let question = callback(this.value(), &id);
            question.await
        };
        Some(question.boxed())
    }
}
