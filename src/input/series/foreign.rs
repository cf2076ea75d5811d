//! Formats that hold series but are not read, and how to get the series out of each.

use std::path::Path;

use crate::base::diagnostic::{Diagnostic, InputError};

#[derive(Clone, Copy)]
enum Foreign {
    Parquet,
    Arrow,
    Spreadsheet,
    Sqlite,
    Archive(&'static str),
    Compressed { format: &'static str, program: &'static str },
    TsdbFile,
    TsdbBlock,
    TsdbDirectory,
    VictoriaDirectory,
}

/// `head` is the start of the file.
pub fn refuse_file(name: &str, head: &[u8]) -> Result<(), InputError> {
    match Foreign::of_file(head) {
        Some(format) => Err(format.refusal(name)),
        None => Ok(()),
    }
}

pub fn refuse_folder(path: &Path) -> Result<(), InputError> {
    match Foreign::of_folder(path) {
        Some(format) => Err(format.refusal(&path.display().to_string())),
        None => Ok(()),
    }
}

fn is_block(path: &Path) -> bool {
    const ULID_LEN: usize = 26;
    let is_named_as_one = path.file_name().is_some_and(|name| name.len() == ULID_LEN);
    path.join("meta.json").is_file() && (is_named_as_one || path.join("index").exists() || path.join("chunks").exists())
}

impl Foreign {
    fn of_file(head: &[u8]) -> Option<Self> {
        let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
        // A CSV header can start with the letters that some formats do.
        let is_text = || head.contains(&b'\n') && head.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace());
        Some(match head {
            [b'P', b'A', b'R', b'1' | b'E', ..] if !is_text() => Self::Parquet,
            [b'P', b'K', 3, 4, ..] if has("xl/") || has("[Content_Types].xml") => Self::Spreadsheet,
            [b'P', b'K', 3, 4, ..] if has("opendocument.spreadsheet") || has(".iwa") => Self::Spreadsheet,
            [b'P', b'K', 3, 4, ..] => Self::Archive("a zip archive or a spreadsheet"),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Spreadsheet,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Compressed { format: "Zstandard", program: "zstd" },
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Compressed { format: "xz", program: "xz" },
            [b'B', b'Z', b'h', ..] if !is_text() => Self::Compressed { format: "bzip2", program: "bzip2" },
            // An index, a block's chunks, and the head's.
            [0xba, 0xaa, 0xd7, 0x00, ..] | [0x85, 0xbd, 0x40, 0xdd, ..] | [0x01, 0x30, 0xbc, 0x91, ..] => {
                Self::TsdbFile
            }
            [b'{', ..] if has("\"ulid\":") && has("\"minTime\":") => Self::TsdbFile,
            _ if head.starts_with(b"ARROW1\0") => Self::Arrow,
            _ if head.starts_with(b"SQLite format 3\0") => Self::Sqlite,
            _ if head.get(257..262) == Some(b"ustar") && !is_text() => Self::Archive("a tar archive"),
            _ => return None,
        })
    }

    fn of_folder(path: &Path) -> Option<Self> {
        if is_block(path) {
            return Some(Self::TsdbBlock);
        }
        let has_block = path.read_dir().ok()?.flatten().any(|entry| is_block(&entry.path()));
        if has_block || path.join("wal").is_dir() || path.join("chunks_head").is_dir() {
            return Some(Self::TsdbDirectory);
        }
        path.join("data/small").is_dir().then_some(Self::VictoriaDirectory)
    }

    fn refusal(self, name: &str) -> InputError {
        let message = format!("{name} is {}, which burnlatch does not read", self.description());
        Diagnostic::error(message).with_help(self.way_out(name)).into()
    }

    fn description(self) -> String {
        match self {
            Self::Parquet => "a Parquet file".to_owned(),
            Self::Arrow => "an Arrow or Feather file".to_owned(),
            Self::Spreadsheet => "a spreadsheet (Excel, OpenDocument or Numbers)".to_owned(),
            Self::Sqlite => "an SQLite database".to_owned(),
            Self::Archive(what) => what.to_owned(),
            Self::Compressed { format, .. } => format!("compressed with {format}"),
            Self::TsdbFile => "part of a Prometheus TSDB".to_owned(),
            Self::TsdbBlock => "a Prometheus TSDB block".to_owned(),
            Self::TsdbDirectory => "a Prometheus TSDB directory".to_owned(),
            Self::VictoriaDirectory => "a VictoriaMetrics data directory".to_owned(),
        }
    }

    fn way_out(self, name: &str) -> String {
        // promtool fails without that folder, which a snapshot and a backfill lack.
        let needs_wal = "it needs a folder `wal` there, which may be empty";
        match self {
            Self::Parquet => format!("export it as CSV: duckdb -c \"COPY (FROM '{name}') TO 'series.csv'\""),
            Self::Arrow => "export it as CSV, for example with pandas: read_feather(...).to_csv(...)".to_owned(),
            Self::Spreadsheet => "export the sheet as CSV, with Save As or Download".to_owned(),
            Self::Sqlite => format!("export it as CSV: sqlite3 -csv -header {name} 'SELECT ...' > series.csv"),
            Self::Archive(_) => "unpack an archive, and name its files; export a sheet as CSV".to_owned(),
            Self::Compressed { program, .. } => {
                format!("read `-` in its place, and pipe it in: {program} -dc {name} | ...")
            }
            Self::TsdbFile | Self::TsdbBlock => {
                format!("export the directory that holds the blocks: promtool tsdb dump DIR > series.txt; {needs_wal}")
            }
            Self::TsdbDirectory => format!("export it: promtool tsdb dump {name} > series.txt; {needs_wal}"),
            Self::VictoriaDirectory => {
                "export it from the running server: curl URL/api/v1/export -d 'match[]=...' > series.jsonl".to_owned()
            }
        }
    }
}
