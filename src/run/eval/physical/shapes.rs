//! Caches what is derived from shapes. All the windows over one selector share one shape, which may be large.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::labels::Labels;
use crate::run::eval::shape::{Groups, Shape};
use crate::syntax::promql::Grouping;

/// A cache key that compares shapes by address. Holding the `Arc` keeps the address from being reused.
struct ShapeAddress(Arc<Shape>);

impl PartialEq for ShapeAddress {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ShapeAddress {}

impl std::hash::Hash for ShapeAddress {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

#[derive(Clone)]
pub struct Grouped {
    pub groups: Arc<Groups>,
    pub shape: Arc<Shape>,
}

#[derive(Default)]
pub struct Shapes {
    has_repeats: FxHashMap<ShapeAddress, bool>,
    nameless: FxHashMap<ShapeAddress, Arc<Shape>>,
    grouped: FxHashMap<(ShapeAddress, Grouping), Grouped>,
}

impl Shapes {
    /// Whether two elements have the same labels.
    pub fn has_repeats(&mut self, shape: &Arc<Shape>) -> bool {
        if shape.len() < 2 {
            return false;
        }
        *self.has_repeats.entry(ShapeAddress(shape.clone())).or_insert_with(|| {
            let distinct: FxHashSet<_> = shape.labels.iter().collect();
            distinct.len() < shape.len()
        })
    }

    pub fn nameless(&mut self, shape: &Arc<Shape>) -> Arc<Shape> {
        let nameless = self.nameless.entry(ShapeAddress(shape.clone())).or_insert_with(|| {
            if shape.labels.iter().all(|labels| labels.metric_name().is_empty()) {
                shape.clone()
            } else {
                Arc::new(shape.relabelled(Labels::without_name))
            }
        });
        nameless.clone()
    }

    pub fn grouped(&mut self, shape: &Arc<Shape>, grouping: &Grouping) -> Grouped {
        let grouped = self.grouped.entry((ShapeAddress(shape.clone()), grouping.clone())).or_insert_with(|| {
            let (groups, shape) = shape.grouped(|labels| Some(grouping.key(labels)));
            Grouped { groups: Arc::new(groups), shape: Arc::new(shape) }
        });
        grouped.clone()
    }
}
