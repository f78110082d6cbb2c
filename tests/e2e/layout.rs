//! Within a crate, a folder imports only from those listed before it, and no files import each other in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// Each root, with its folders and top-level files from the bottom up. An empty list is checked for circles only.
const LAYOUT: &[(&str, &[&str])] = &[
    (
        "shared/domain/src/model",
        &[
            "values",
            "operators",
            "payments",
            "refunds",
            "orders",
            "checkout",
            "billing",
            "mirroring",
            "intake",
            "effects",
            "policy",
            "reconciliation",
            "refusal",
            "ruling",
            "item",
            "format",
        ],
    ),
    (
        "shared/domain/src/rules",
        &[
            "effects",
            "payments",
            "refunds",
            "checkout",
            "billing",
            "mirroring",
            "intake",
            "reconciliation",
            "operations",
            "outbox",
            "forecast",
        ],
    ),
    ("shared/channels/src", &["transport", "statements", "channel", "adapters", "registry"]),
    ("shared/gateway/src", &["api", "config", "runtime", "outbound", "usecases", "http"]),
    ("functions/admin/src", &["auth", "api", "console", "main"]),
    ("infra/cli", &["files", "terminal", "stocking", "deploy", "dev", "operator", "main"]),
    ("shared/store/src", &[]),
    ("shared/sandbox/src", &[]),
    ("functions/orders/src", &[]),
];

fn files_under(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned())),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// The files that each file imports. A file is named by its module's name, or by a type that it defines.
fn imports(root: &str) -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let is_listed = |path: &PathBuf| !path.ends_with("lib.rs") && !path.ends_with("compat.rs");
    let read = |path: PathBuf| (path.strip_prefix(root).unwrap().to_owned(), std::fs::read_to_string(&path).unwrap());
    let sources: BTreeMap<_, _> = files_under(root.as_ref()).into_iter().filter(is_listed).map(read).collect();
    let module = |path: &Path| path.to_str().unwrap().replace("/mod.rs", "").replace(".rs", "");
    let mut definers = BTreeMap::<String, Vec<&PathBuf>>::new();
    for (path, source) in &sources {
        let declarations = [" struct ", " enum ", " trait "].into_iter().flat_map(|kind| source.split(kind).skip(1));
        let types = declarations.filter_map(|rest| rest.split([' ', '(']).next()).map(str::to_owned);
        for name in types.chain(module(path).rsplit('/').next().map(str::to_owned)) {
            definers.entry(name).or_default().push(path);
        }
    }
    let imported_by = |importer: &PathBuf| {
        let statements = sources[importer].split("\nuse ").skip(1).filter_map(|rest| rest.split(';').next());
        let mut found = BTreeSet::new();
        for statement in
            statements.filter(|one| ["crate::", "super::", "self::"].iter().any(|own| one.starts_with(own)))
        {
            // This names the model's folder, and not the one among the rules.
            for name in words(&statement.replace("billing::Subscription", "Subscription")) {
                // Of several files that have the name, take the one whose folders the statement mentions, or a sibling.
                let nearness = |path: &&PathBuf| {
                    let is_named =
                        module(path).split('/').rev().skip(1).all(|part| words(statement).any(|word| word == part));
                    let is_sibling = path.parent() == importer.parent();
                    if statement.starts_with("crate::") { (is_named, false) } else { (is_sibling, is_named) }
                };
                found.extend(definers.get(name).into_iter().flatten().copied().max_by_key(nearness).cloned());
            }
        }
        found.remove(importer);
        (importer.clone(), found)
    };
    sources.keys().map(imported_by).collect()
}

#[test]
fn no_folder_imports_from_one_above_it() {
    for (root, order) in LAYOUT.iter().filter(|(_, order)| !order.is_empty()) {
        let level = |path: &Path| {
            let top = words(path.to_str().unwrap()).next().unwrap();
            order
                .iter()
                .position(|name| *name == top)
                .unwrap_or_else(|| panic!("give {root}/{top} a place in the order"))
        };
        for (file, imported) in imports(root).iter().filter(|(file, _)| *file != Path::new("mod.rs")) {
            let above: Vec<_> =
                imported.iter().filter(|other| *other != "mod.rs" && level(other) > level(file)).collect();
            assert!(above.is_empty(), "{root}/{} imports {above:?}", file.display());
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for (root, _) in LAYOUT {
        let mut left = imports(root);
        assert!(left.values().flatten().count() >= 5, "no imports were found under {root}");
        // A folder's `mod.rs` and its own files may name each other.
        left.retain(|file, _| !file.ends_with("mod.rs"));
        while let Some(file) = left.keys().find(|file| left[*file].iter().all(|other| !left.contains_key(other))) {
            left.remove(&file.clone());
        }
        assert!(left.is_empty(), "under {root}, these are in a circle or import one: {:?}", left.keys());
    }
}

#[test]
fn the_use_cases_know_nothing_of_the_apis_shapes() {
    let imports = imports("shared/gateway/src");
    for (file, imported) in imports.iter().filter(|(file, _)| file.starts_with("usecases")) {
        assert!(!imported.iter().any(|other| other.starts_with("api")), "{} imports {imported:?}", file.display());
    }
}
