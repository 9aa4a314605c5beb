//! The library's folders are its layers, and its imports point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree, Visibility};

/// From the top. Each may import only from those after it.
const LAYERS: [&str; 12] = [
    "lifecycle",
    "macro_support",
    "runner",
    "proxy",
    "sessions",
    "fixtures",
    "scope",
    "supervisor",
    "report",
    "process",
    "sys",
    "util",
];

/// The path of a module or item, from the crate's root.
type ItemPath = Vec<String>;

/// The paths that one file names.
#[derive(Default)]
struct Imports {
    module: ItemPath,
    used: Vec<ItemPath>,
    reexported: Vec<ItemPath>,
}

fn source_dir(krate: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .join(krate)
        .join("src")
}

#[test]
fn the_library_has_nothing_but_its_layers() {
    let mut entries = BTreeSet::new();
    for entry in fs::read_dir(source_dir("harness")).unwrap() {
        entries.insert(entry.unwrap().file_name().into_string().unwrap());
    }
    let expected = LAYERS.into_iter().chain(["lib.rs"]);
    assert_eq!(entries, expected.map(String::from).collect());
}

#[test]
fn imports_point_down() {
    let depth = |path: &ItemPath| {
        LAYERS
            .iter()
            .position(|layer| path.first().is_some_and(|first| first == layer))
    };
    for (module, imports) in read_crate("harness") {
        let Some(own_depth) = depth(&module) else {
            continue;
        };
        for path in imports.used.iter().chain(&imports.reexported) {
            let points_down = depth(path).is_some_and(|depth| depth >= own_depth);
            assert!(
                points_down,
                "{} imports {}",
                module.join("::"),
                path.join("::")
            );
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for krate in ["harness", "harness-macros", "harness/cli"] {
        let files = read_crate(krate);
        let mut imported_files = BTreeMap::new();
        for (module, imports) in &files {
            let mut imported: BTreeSet<_> = imports
                .used
                .iter()
                .map(|path| defining_file(&files, path))
                .collect();
            imported.remove(module);
            imported_files.insert(module.clone(), imported);
        }
        assert!(
            imported_files.values().flatten().count() > files.len(),
            "hardly any import was found"
        );

        // What imports nothing that is left cannot be part of a circle.
        while let Some(leaf) = imported_files
            .iter()
            .find(|(_, imported)| imported.is_empty())
        {
            let leaf = leaf.0.clone();
            imported_files.remove(&leaf);
            for imported in imported_files.values_mut() {
                imported.remove(&leaf);
            }
        }
        assert!(
            imported_files.is_empty(),
            "{krate} has a circle among {imported_files:?}"
        );
    }
}

/// Follows re-exports to the file in which the item is written.
fn defining_file(files: &BTreeMap<ItemPath, Imports>, path: &[String]) -> ItemPath {
    let length = (0..=path.len())
        .rfind(|length| files.contains_key(&path[..*length]))
        .unwrap();
    let module = &path[..length];
    let reexports = &files[module].reexported;
    match reexports
        .iter()
        .find(|source| source.last() == path.get(length))
    {
        Some(source) => defining_file(files, source),
        None => module.to_vec(),
    }
}

fn read_crate(krate: &str) -> BTreeMap<ItemPath, Imports> {
    let root = source_dir(krate);
    let mut files = BTreeMap::new();
    for path in session_test_tests::tree(&root) {
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let mut module: ItemPath = relative
            .iter()
            .map(|part| part.display().to_string())
            .collect();
        module.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));

        let file = syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap();
        let mut imports = Imports {
            module: module.clone(),
            ..Imports::default()
        };
        imports.visit_file(&file);
        files.insert(module, imports);
    }
    files
}

impl Imports {
    /// Returns `None` for a path into another crate.
    fn resolve(&self, written: &[String]) -> Option<ItemPath> {
        if !["crate", "super", "self"].contains(&written.first()?.as_str()) {
            return None;
        }
        let mut path = self.module.clone();
        for segment in written {
            match segment.as_str() {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                "self" => {}
                _ => path.push(segment.clone()),
            }
        }
        Some(path)
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &ItemUse) {
        for written in flatten(&item.tree) {
            let path = self.resolve(&written);
            match item.vis {
                Visibility::Inherited => self.used.extend(path),
                _ => self.reexported.extend(path),
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let written: ItemPath = path
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        // A single segment is the receiver `self`, or a visibility.
        if written.len() > 1 {
            self.used.extend(self.resolve(&written));
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        let items: &[Item] = module.content.as_ref().map_or(&[], |(_, items)| items);
        self.module.push(module.ident.to_string());
        for item in items {
            self.visit_item(item);
        }
        self.module.pop();
    }
}

fn flatten(tree: &UseTree) -> Vec<ItemPath> {
    match tree {
        UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        UseTree::Glob(_) => vec![Vec::new()],
        UseTree::Group(group) => group.items.iter().flat_map(flatten).collect(),
        UseTree::Path(path) => {
            let mut paths = flatten(&path.tree);
            for rest in &mut paths {
                rest.insert(0, path.ident.to_string());
            }
            paths
        }
    }
}
