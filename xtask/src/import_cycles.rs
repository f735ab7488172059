//! Checks that imports between a crate's files run one way.
//!
//! A file imports another if it names an item that the other defines, in a `use` or in a path.
//! Re-exports are followed to the definition. Modules under `#[cfg(test)]` are left out.

use anyhow::{Context, Result, ensure};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use syn::visit::Visit;
use syn::{Item, ItemMod, ItemUse, UseTree};

/// The segments of a path. A module's own path starts at the crate's root, which is empty.
type Segments = Vec<String>;

/// How many re-exports a name is followed through. Glob imports may form loops.
const MOST_REEXPORTS: usize = 8;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// The names of the items that it defines.
    items: Vec<String>,
    /// What each `use` names, and the name that it gives. A glob gives `*`.
    uses: Vec<(Segments, String)>,
    /// The paths in its code.
    paths: Vec<Segments>,
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |ident: &syn::Ident| match ident == "self" && !prefix.is_empty() {
            true => prefix.to_vec(),
            false => [prefix, &[ident.to_string()]].concat(),
        };
        match tree {
            UseTree::Path(path) => self.add_use(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_use(prefix, it)),
            UseTree::Rename(it) => self.uses.push((with(&it.ident), it.rename.to_string())),
            UseTree::Glob(_) => self.uses.push((prefix.to_vec(), "*".into())),
            UseTree::Name(it) => {
                let path = with(&it.ident);
                let name = path.last().cloned().unwrap_or_default();
                self.uses.push((path, name));
            }
        }
    }

    /// Reads paths from tokens, so that those inside macros count too.
    fn add_paths(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Segments::new(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':') {
                colons += 1;
                continue;
            }
            if colons != 2 || !matches!(token, TokenTree::Ident(_)) {
                self.paths.push(std::mem::take(&mut path));
            }
            match token {
                TokenTree::Ident(ident) => path.push(ident.to_string()),
                TokenTree::Group(group) => self.add_paths(group.stream()),
                _ => {}
            }
            colons = 0;
        }
        self.paths.push(path);
        self.paths.retain(|path| path.len() > 1);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&[], &item.tree);
    }
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

fn is_for_tests(module: &ItemMod) -> bool {
    let conditions = module.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let mut conditions = conditions.filter(|list| list.path.is_ident("cfg"));
    conditions.any(|list| list.tokens.to_string().trim_start_matches("all (").starts_with("test"))
}

#[derive(Default)]
struct Modules(BTreeMap<Segments, Module>);

impl Modules {
    /// `folder` is where the file's own modules lie.
    fn read_file(&mut self, at: Segments, file: &Path, folder: &Path) -> Result<()> {
        let name = || file.display().to_string();
        let text = std::fs::read_to_string(file).with_context(name)?;
        self.read_items(at, file, folder, &syn::parse_file(&text).with_context(name)?.items)
    }

    fn read_items(
        &mut self,
        at: Segments,
        file: &Path,
        folder: &Path,
        items: &[Item],
    ) -> Result<()> {
        let mut module = Module { file: file.into(), ..Module::default() };
        for item in items {
            let Item::Mod(child) = item else {
                module.items.extend(name_of(item).map(ToString::to_string));
                module.visit_item(item);
                if !matches!(item, Item::Use(_)) {
                    module.add_paths(item.to_token_stream());
                }
                continue;
            };
            // A module with a `#[path]` is shared between crates, so it imports from none.
            if is_for_tests(child) || child.attrs.iter().any(|it| it.path().is_ident("path")) {
                continue;
            }
            let name = child.ident.to_string();
            let folder = folder.join(&name);
            let at = [&at[..], &[name]].concat();
            let own_file = folder.with_extension("rs");
            match &child.content {
                Some((_, items)) => self.read_items(at, file, &folder, items)?,
                None if own_file.exists() => self.read_file(at, &own_file, &folder)?,
                None => self.read_file(at, &folder.join("mod.rs"), &folder)?,
            }
        }
        self.0.insert(at, module);
        Ok(())
    }

    /// The module that `path` names from inside `at`, or that defines the item which it names.
    fn resolve(&self, at: &[String], path: &[String], depth: usize) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(at.to_vec()) };
        let child = [at, std::slice::from_ref(first)].concat();
        let module = self.0.get(at)?;
        match first.as_str() {
            "crate" => self.resolve(&[], rest, depth),
            "self" => self.resolve(at, rest, depth),
            "super" => self.resolve(at.split_last()?.1, rest, depth),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest, depth),
            _ if module.items.contains(first) => Some(at.to_vec()),
            _ if depth == MOST_REEXPORTS => None,
            _ => module.uses.iter().find_map(|(source, name)| match name.as_str() {
                "*" if source[0] != *first => {
                    let source = self.resolve(at, source, MOST_REEXPORTS)?;
                    self.resolve(&source, path, depth + 1)
                }
                _ if name == first => self.resolve(at, &[source, rest].concat(), depth + 1),
                _ => None,
            }),
        }
    }

    /// Each set of files that import one another, as the imports within it.
    fn cycles(&self) -> Vec<Vec<(&Path, &Path)>> {
        let mut imports = DiGraphMap::<&Path, ()>::new();
        for (at, module) in &self.0 {
            for path in module.uses.iter().map(|(path, _)| path).chain(&module.paths) {
                if let Some(source) = self.resolve(at, path, 0) {
                    imports.add_edge(&module.file, &self.0[&source].file, ());
                }
            }
        }
        let within = |files: Vec<&Path>| {
            let edges = imports.all_edges().map(|(from, to, ())| (from, to));
            edges.filter(|(a, b)| a != b && files.contains(a) && files.contains(b)).collect()
        };
        tarjan_scc(&imports).into_iter().filter(|files| files.len() > 1).map(within).collect()
    }
}

/// Describes each cycle in the crate whose root file is `root`.
fn cycles_under(root: &Path) -> Result<Vec<String>> {
    let folder = root.parent().context("a crate's root is a file")?;
    let mut modules = Modules::default();
    modules.read_file(Segments::new(), root, folder)?;
    let short = |file: &Path| file.strip_prefix(folder).unwrap_or(file).display().to_string();
    let describe = |imports: Vec<(&Path, &Path)>| {
        let lines =
            imports.iter().map(|(from, to)| format!("  {} -> {}\n", short(from), short(to)));
        format!("in {}:\n{}", folder.display(), String::from_iter(lines))
    };
    Ok(modules.cycles().into_iter().map(describe).collect())
}

/// Fails if any library, program or test of any of our workspaces has a cycle.
pub fn check() -> Result<()> {
    let mut cycles = Vec::new();
    for root in offload_testkit::workspace::root_files()? {
        cycles.extend(cycles_under(&root)?);
    }
    ensure!(cycles.is_empty(), "{} import cycle(s)\n{}", cycles.len(), cycles.concat());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles_among(lib: &str, a: &str, b: &str) -> usize {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("lib.rs", lib), ("a.rs", a), ("b.rs", b)] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        cycles_under(&folder.path().join("lib.rs")).unwrap().len()
    }

    #[test]
    fn a_cycle_is_found_however_it_is_spelled() {
        let lib = "mod a; mod b; pub use a::A; pub use b::*;";
        for b in [
            "use crate::a::A;",
            "use crate::{A as Other};",
            "use super::*; fn f() { A::new() }",
            "fn f() { use crate::a; }",
            "fn f() { assert!(crate::A::new()) }",
            "mod inner { use crate::A; }",
        ] {
            let a = "use crate::B; pub struct A;";
            assert_eq!(cycles_among(lib, a, &format!("pub struct B; {b}")), 1, "{b}");
        }
    }

    #[test]
    fn imports_that_run_one_way_pass() {
        let lib = "mod a; mod b; pub use a::A; pub use b::B;";
        let b = "/// See [`crate::A`].\npub struct B; #[cfg(test)] mod tests { use crate::A; }";
        assert_eq!(cycles_among(lib, "use crate::B; pub struct A;", b), 0);
    }
}
