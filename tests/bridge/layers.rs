//! The shape of the source: imports point down the layers, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;

/// From the top down.
const LAYERS: [&str; 6] = ["cli", "admin", "frontend", "bridge", "render", "config"];

type Module = Vec<String>;

/// The paths that one file names, from the root of its crate.
struct Imports {
    module: Module,
    found: Vec<Module>,
}

impl Imports {
    fn add(&mut self, path: &[String]) {
        let ups = path.iter().take_while(|name| *name == "super").count();
        match path {
            [first, rest @ ..] if first == "crate" => self.found.push(rest.to_vec()),
            _ if ups > 0 => self.found.push([&self.module[..self.module.len() - ups], &path[ups..]].concat()),
            _ => {}
        }
    }

    fn add_tree(&mut self, mut path: Module, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.add_tree(path.clone(), tree))
            }
            syn::UseTree::Path(step) => {
                self.add_tree([path, vec![step.ident.to_string()]].concat(), &step.tree)
            }
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.add(&path);
            }
            syn::UseTree::Glob(_) => self.add(&path),
        }
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())));
        syn::visit::visit_path(self, path);
    }

    /// Only tests are modules within a file, and they may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read(path: &Path, module: Module, all: &mut BTreeMap<Module, Vec<Module>>) {
    if module.last().is_some_and(|name| ["tests", "testing", "fuzz"].contains(&name.as_str())) {
        return;
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let mut imports = Imports { module: module.clone(), found: Vec::new() };
        imports.visit_file(&syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap());
        all.entry(module.clone()).or_default().extend(imports.found);
    }
    for entry in path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let name = entry.file_stem().unwrap().to_string_lossy().into_owned();
        let name = Vec::from_iter(Some(name).filter(|name| !["mod", "lib", "main"].contains(&name.as_str())));
        read(&entry, [module.clone(), name].concat(), all);
    }
}

/// Each pair of sibling modules of which the first, or something in it, uses the second.
fn dependencies(source: &str) -> BTreeSet<(Module, Module)> {
    let mut all = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source), Vec::new(), &mut all);
    let siblings = |from: &Module, to: &Module| {
        let depth = from.iter().zip(to).position(|(a, b)| a != b)?;
        Some((from[..=depth].to_vec(), to[..=depth].to_vec())).filter(|(_, to)| all.contains_key(to))
    };
    all.iter().flat_map(|(from, used)| used.iter().filter_map(|to| siblings(from, to))).collect()
}

#[test]
fn imports_point_down_and_no_front_end_knows_another() {
    let depth =
        |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]).expect("a module in no layer");
    let dependencies = dependencies("src");
    assert!(dependencies.contains(&(vec!["cli".into()], vec!["config".into()])), "no import was found");
    let is_wrong = |(from, to): &&(Module, Module)| {
        depth(from) > depth(to) || (from.len() == 2 && from[0] == "frontend")
    };
    assert_eq!(Vec::from_iter(dependencies.iter().filter(is_wrong)), Vec::<&(Module, Module)>::new());
}

#[test]
fn no_modules_form_a_circle() {
    let mut circles = Vec::new();
    for source in ["src", "actors/src", "journal/src"] {
        let mut left = dependencies(source);
        // What uses nothing that is left, or is used by nothing, is in no circle.
        for _ in 0..left.len() {
            let (users, used): (BTreeSet<_>, BTreeSet<_>) = left.iter().cloned().unzip();
            left.retain(|(from, to)| used.contains(from) && users.contains(to));
        }
        circles.extend(
            left.iter().map(|(from, to)| format!("{source}: {} uses {}", from.join("::"), to.join("::"))),
        );
    }
    assert!(circles.is_empty(), "{circles:#?}");
}
