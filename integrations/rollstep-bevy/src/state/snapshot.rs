//! A whole state, and its serialized form.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use rollstep::determinism::hash;
use serde::de::{self, DeserializeOwned, SeqAccess};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::column::{Column, Source};
use super::{Visitor, visit};
use crate::id::Ids;
use crate::{Rules, SimEntities, SimId};

/// The fields of a serialized snapshot that come before its columns.
const OWN_FIELDS: usize = 2;

/// The state of a [`SimWorld`](crate::SimWorld).
///
/// It serializes as a struct with a field for each registered type, and a component's field is a map
/// by [`SimId`]. So a difference has a path such as `Health[1769526526123].points`.
pub struct Snapshot<R> {
    /// How many ticks the world has run. Unlike the tick, it goes on counting in a rematch.
    pub(crate) age: u32,
    pub(crate) entities: Ids,
    pub(crate) columns: Vec<Box<dyn Column>>,
    rules: PhantomData<R>,
}

impl<R: Rules> Snapshot<R> {
    pub(crate) fn empty() -> Self {
        let mut snapshot =
            Self { age: 0, entities: Ids::default(), columns: Vec::new(), rules: PhantomData };
        visit::<R>(&mut snapshot.columns);
        snapshot
    }
}

impl<R> Snapshot<R> {
    pub(crate) fn save(&mut self, age: u32, entities: &Ids, source: &Source<'_>) {
        (self.age, self.entities) = (age, entities.clone());
        self.columns.iter_mut().for_each(|column| column.save(source));
    }

    /// Gives the world's entities their values, and says whether hooks or observers may have run.
    pub(crate) fn load(&self, world: &mut World) -> bool {
        let entities = world.resource::<SimEntities>().clone();
        self.columns.iter().fold(false, |any, column| column.load(world, &entities) | any)
    }

    pub(crate) fn hash(&self) -> u64 {
        let own = self.entities.all().iter().fold(self.age.into(), super::plain::hash);
        self.columns.iter().fold(own, |before, column| hash(&(before, column.hash())))
    }

    /// The values of a component, if it is registered.
    pub(crate) fn rows<C: Component>(&self) -> &[(SimId, C)] {
        let mut columns = self.columns.iter().map(|column| &**column as &dyn Any);
        columns.find_map(<dyn Any>::downcast_ref).map_or(&[], super::Components::rows)
    }
}

impl Visitor for Vec<Box<dyn Column>> {
    fn column<C: Column + Default>(&mut self) {
        self.push(Box::new(C::default()));
    }
}

impl<R: Rules> Serialize for Snapshot<R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Writer<'a, S: SerializeStruct> {
            columns: std::slice::Iter<'a, Box<dyn Column>>,
            fields: S,
            result: Result<(), S::Error>,
        }

        impl<S: SerializeStruct> Visitor for Writer<'_, S> {
            fn column<C: Column + Serialize>(&mut self) {
                let column = self.columns.next().and_then(|it| (&**it as &dyn Any).downcast_ref());
                let column: &C = column.expect("`Rules::register` must always give the same list");
                if self.result.is_ok() {
                    self.result = self.fields.serialize_field(column.name(), column);
                }
            }
        }

        let mut fields =
            serializer.serialize_struct("Snapshot", OWN_FIELDS + self.columns.len())?;
        fields.serialize_field("age", &self.age)?;
        fields.serialize_field("entities", self.entities.all())?;
        let mut writer = Writer { columns: self.columns.iter(), fields, result: Ok(()) };
        visit::<R>(&mut writer);
        writer.result.and_then(|()| writer.fields.end())
    }
}

impl<'de, R: Rules> Deserialize<'de> for Snapshot<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Whole<R>(PhantomData<R>);

        impl<'de, R: Rules> de::Visitor<'de> for Whole<R> {
            type Value = Snapshot<R>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a snapshot")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Snapshot<R>, A::Error> {
                let (age, mut entities) = (next(&mut fields)?, Ids::default());
                entities.add(next::<Vec<SimId>, A>(&mut fields)?);
                let mut reader = Reader { fields, columns: Ok(Vec::new()) };
                visit::<R>(&mut reader);
                Ok(Snapshot { age, entities, columns: reader.columns?, rules: PhantomData })
            }
        }

        struct Reader<'de, A: SeqAccess<'de>> {
            fields: A,
            columns: Result<Vec<Box<dyn Column>>, A::Error>,
        }

        impl<'de, A: SeqAccess<'de>> Visitor for Reader<'de, A> {
            fn column<C: Column + DeserializeOwned>(&mut self) {
                let Ok(columns) = &mut self.columns else { return };
                match next::<C, A>(&mut self.fields) {
                    Ok(column) => columns.push(Box::new(column)),
                    Err(error) => self.columns = Err(error),
                }
            }
        }

        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(from: &mut A) -> Result<T, A::Error> {
            from.next_element()?.ok_or_else(|| de::Error::custom("the snapshot is cut short"))
        }

        // A struct would need its field names as a constant. In postcard the two are the same.
        deserializer.deserialize_tuple(OWN_FIELDS + Self::empty().columns.len(), Whole(PhantomData))
    }
}

impl<R> fmt::Debug for Snapshot<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("entities", &self.entities.all().len())
            .finish_non_exhaustive()
    }
}
