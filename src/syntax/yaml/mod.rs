//! YAML as a tree that remembers where each node was written. Scalars keep their text: `0x10` and
//! `1.10` are not numbers until a reader asks for one. A changed tree is written back by editing that text.

mod draft;
mod edit;
mod embedding;
mod emit;
mod node;
mod parse;
mod reader;
mod rewrite;
mod scalar;
mod text;

pub use draft::{Draft, ListItem, Path};
pub use embedding::Embedding;
pub use emit::{comment_lines, needs_escape};
pub use node::{Kind, Node, Style};
pub use parse::{parse, parse_embedded, parse_embedded_unmerged, parse_unmerged};
pub use reader::{Fields, Reader, UnknownFields};
pub use rewrite::{DocumentText, edits_to_hold, rewrite};
pub use scalar::{ScalarType, float};
pub use text::Text;
