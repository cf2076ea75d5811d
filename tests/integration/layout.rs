//! The layout that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each source file's module path, with the paths that it names. Tests may reach anywhere.
fn references() -> Vec<(Vec<String>, Vec<Vec<String>>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let path_pattern = Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let files = walkdir::WalkDir::new(&root).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let is_source = |path: &PathBuf| path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs");
    let mut all = Vec::new();
    for file in files.filter(is_source) {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let mut module: Vec<_> = relative.iter().map(|part| part.to_str().unwrap().to_owned()).collect();
        module.retain(|part| part != "mod");
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code: String = code.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect();
        let mut named = Vec::new();
        for found in path_pattern.captures_iter(&code) {
            let mut path = if &found[1] == "super" { module[..module.len() - 1].to_vec() } else { Vec::new() };
            path.extend(found[2].split("::").skip(1).map(str::to_owned));
            for item in found.get(3).map_or("", |list| list.as_str()).split(',') {
                named.push([path.clone(), vec![item.trim().to_owned()]].concat());
            }
        }
        all.push((module, named));
    }
    all
}

/// For each module, the modules of the same folder that it or one below it names.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let references = references();
    let is_module = |path: &[String]| references.iter().any(|(module, _)| module == path);
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, named) in &references {
        for path in named {
            let shared = module.iter().zip(path).take_while(|(a, b)| a == b).count();
            if shared < module.len() && shared < path.len() && is_module(&path[..=shared]) {
                imports.entry(module[..=shared].join("/")).or_default().insert(path[..=shared].join("/"));
            }
        }
    }
    imports
}

#[test]
fn each_folder_imports_only_those_above_it() {
    let order = ["base", "syntax", "model", "run", "input", "search", "render", "commands", "cli"];
    let imports = imports();
    assert!(imports["cli"].contains("commands"));
    for (place, folder) in order.iter().enumerate() {
        for imported in imports.get(*folder).into_iter().flatten() {
            assert!(order[..place].contains(&imported.as_str()), "{folder} imports {imported}");
        }
    }
}

#[test]
fn the_modules_of_a_folder_form_no_circle() {
    let mut imports = imports();
    // Taking away the modules that import nothing, again and again, leaves the circles and what imports them.
    loop {
        let remaining: BTreeSet<_> = imports.keys().cloned().collect();
        imports.retain(|_, imported| !imported.is_disjoint(&remaining));
        let imported: BTreeSet<_> = imports.values().flatten().cloned().collect();
        imports.retain(|module, _| imported.contains(module));
        if imports.len() == remaining.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "these import one another: {:?}", imports.keys());
}

#[test]
fn what_should_not_know_of_each_other_does_not() {
    let imports = imports();
    for (module, other) in
        [("commands/check", "commands/replay"), ("run/notify", "run/eval"), ("model/series", "model/rules")]
    {
        assert!(!imports.get(module).is_some_and(|imported| imported.contains(other)), "{module} imports {other}");
    }
}
