//! The registered state: its list, its columns, and the snapshot that they make up.

mod column;
mod components;
mod plain;
mod relationship;
mod resource;
mod rows;
mod snapshot;

use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use serde::{Serialize, de::DeserializeOwned};

pub(crate) use self::column::{Column, Source, short_name};
use self::components::{Components, Overwrite};
pub(crate) use self::components::{Copied, Gone};
use self::relationship::Order;
use self::resource::OneResource;
pub use self::snapshot::Snapshot;

/// A component or resource that can be registered: any that is `Clone + Serialize + Deserialize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be part of the simulation's state",
    note = "derive `Component` or `Resource`, and `Clone`, `Serialize` and `Deserialize`"
)]
pub trait Saved: Component<Mutability: Overwrite> + Clone + Serialize + DeserializeOwned {}

impl<T: Component<Mutability: Overwrite> + Clone + Serialize + DeserializeOwned> Saved for T {}

/// Takes the list of what is saved, hashed, repaired, sent to joiners and copied into the app.
///
/// A field that holds an `Entity` needs Bevy's `#[entities]` attribute, and a resource with such a
/// field also derives `MapEntities`. The hierarchy of `ChildOf` and `Children` is always registered.
#[expect(private_bounds, reason = "only this crate implements it")]
pub trait Registry: Visitor {
    /// Registers a component. Every entity that has it is simulated, and gets a [`SimId`](crate::SimId).
    fn component<C: Saved>(&mut self) -> &mut Self {
        self.column::<Components<C>>();
        self
    }

    /// Registers a resource.
    fn resource<R: Saved + Resource>(&mut self) -> &mut Self {
        self.column::<OneResource<R>>();
        self
    }

    /// Registers both ends of a relationship. Its target must keep an order, as a `Vec` does.
    fn relationship<R: Saved + Relationship>(&mut self) -> &mut Self {
        self.component::<R>().column::<Order<R::RelationshipTarget>>();
        self
    }

    /// Allows the systems to write a component or resource that is not state, because each tick
    /// fills it before reading it.
    fn scratch<T: Component>(&mut self) -> &mut Self {
        self.unsaved::<T>();
        self
    }
}

impl<V: Visitor> Registry for V {}

/// One pass over a game's list. Each has the real types, so serde needs neither erasure nor a table.
pub(crate) trait Visitor {
    fn column<C: Column + Default + Serialize + DeserializeOwned>(&mut self);

    fn unsaved<T: Component>(&mut self) {}
}

pub(crate) fn visit<R: crate::Rules>(visitor: &mut impl Registry) {
    R::register(visitor.relationship::<ChildOf>());
}
