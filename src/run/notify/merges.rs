//! `<<` as Alertmanager's YAML library applies it, which is not as Prometheus's does. It reads the merged keys where the
//! `<<` stands, into what it has read so far.

use crate::syntax::yaml::{Kind, Node};

/// The keys whose values are maps, as opposed to sections with keys of their own.
const MAPS: &str = "match match_re source_match source_match_re target_match target_match_re labels headers details \
                    attributes custom_fields endpoint_params proxy_connect_header";

type Entry = (Node, Node);

/// `node` has its `<<` keys still. Where Alertmanager would find a key set twice, the result has it twice.
pub fn applied(node: &Node) -> Node {
    match &node.kind {
        Kind::Scalar(..) => node.clone(),
        Kind::Sequence(items) => node.with_kind(Kind::Sequence(items.iter().map(applied).collect())),
        Kind::Mapping(_) => {
            let mut entries = Vec::new();
            read_section(node, &mut entries);
            node.with_kind(Kind::Mapping(entries.into()))
        }
    }
}

/// The last of a list is read first, so that the first wins.
fn merged_mappings(value: &Node) -> impl Iterator<Item = &Node> {
    (if value.is_list() { value.items() } else { std::slice::from_ref(value) }).iter().rev()
}

fn read_section(mapping: &Node, entries: &mut Vec<Entry>) {
    let own = mapping.entries();
    for (place, (key, value)) in own.iter().enumerate() {
        if key.is_merge_key() {
            for merged in merged_mappings(value) {
                read_section(merged, entries);
            }
            continue;
        }
        let name = key.as_str().unwrap_or_default();
        let is_map = value.is_mapping() && MAPS.split_whitespace().any(|map| map == name);
        let value = if is_map { value.with_kind(Kind::Mapping(map_entries(value).into())) } else { applied(value) };
        let is_written_twice = own[..place].iter().any(|(earlier, _)| earlier.as_str() == Some(name));
        let merged = if is_written_twice {
            None
        } else {
            entries.iter_mut().find(|(earlier, _)| earlier.as_str() == Some(name))
        };
        match merged {
            Some((_, earlier)) if is_map => {
                *earlier = value.with_kind(Kind::Mapping([earlier.entries(), value.entries()].concat().into()));
            }
            Some((_, earlier)) if name.ends_with("matchers") && value.is_list() => {
                *earlier = value.with_kind(Kind::Sequence([earlier.items(), value.items()].concat().into()));
            }
            Some(earlier) => *earlier = (key.clone(), value),
            None => entries.push((key.clone(), value)),
        }
    }
}

fn map_entries(map: &Node) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (key, value) in map.entries() {
        if key.is_merge_key() {
            entries.extend(merged_mappings(value).flat_map(map_entries));
        } else {
            entries.push((key.clone(), applied(value)));
        }
    }
    entries
}
