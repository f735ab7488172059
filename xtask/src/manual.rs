//! Keeps the manual true: its crate graph, its links and its snippets.

use crate::shell::{Run, command, root, target_dir};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::fs;

/// Each page's path from the root, with its text.
fn pages() -> Result<Vec<(String, String)>> {
    let mut names = vec!["README.md".to_owned()];
    for entry in fs::read_dir(root().join("docs"))? {
        names.push(format!("docs/{}", entry?.file_name().display()));
    }
    names.retain(|name| name.ends_with(".md"));
    names.sort();
    names
        .into_iter()
        .map(|name| Ok((name.clone(), fs::read_to_string(root().join(name))?)))
        .collect()
}

/// The language and code of each fenced block.
pub fn snippets(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

pub fn crate_graph() -> Result<()> {
    let page = fs::read_to_string(root().join("docs/architecture.md"))?;
    let table =
        page.split("\n## ").find(|section| section.starts_with("Crates")).unwrap_or_default();
    let mut documented = BTreeMap::new();
    for row in table.lines().filter(|line| line.starts_with("| `")) {
        let [_, names, _, imports, _] = Vec::from_iter(row.split('|'))[..] else {
            bail!("bad row {row}")
        };
        let mut imports =
            Vec::from_iter(imports.split(',').map(str::trim).filter(|it| *it != "nothing"));
        imports.sort_unstable();
        documented.extend(names.split('`').skip(1).step_by(2).map(|name| (name, imports.clone())));
    }
    for found in crate::workspace::crates()? {
        let mut imports =
            Vec::from_iter(found.imports.iter().map(|it| it.trim_start_matches("offload-")));
        imports.sort_unstable();
        let said = documented.remove(&*found.name);
        ensure!(
            said.as_ref() == Some(&imports),
            "{} imports {imports:?}; the page says {said:?}",
            found.name
        );
    }
    ensure!(documented.is_empty(), "there is no crate {:?}", documented.keys());
    Ok(())
}

fn check_links(name: &str, page: &str) -> Result<()> {
    let targets = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    for target in targets.filter(|target| !target.starts_with("http")) {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let own = root().join(name);
        let path = if file.is_empty() { own } else { own.with_file_name(file) };
        let is_heading = |line: &str| {
            line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor
        };
        let leads_somewhere = path.exists()
            && (anchor.is_empty() || fs::read_to_string(path)?.lines().any(is_heading));
        ensure!(leads_somewhere, "{name} links to {target}, which is not there");
    }
    Ok(())
}

/// The release libraries and `offloadctl` are built anyway. The portable examples are built
/// for debugging, and optimising them would build every crate once more.
fn sharing_builds(line: &str) -> String {
    if line.contains("examples/portable") { line.replace(" --release", "") } else { line.into() }
}

pub fn links_and_snippets() -> Result<()> {
    // The snippets build too, and must not replace what another suite is still gathering.
    crate::shared::portable_programs()?;
    crate::dist::build()?;
    let doctested = fs::read_to_string(root().join("testing/conformance/src/lib.rs"))?;
    for (name, page) in pages()? {
        check_links(&name, &page)?;
        for (language, code) in snippets(&page) {
            match language {
                "rust" => ensure!(doctested.contains(&format!("/{name}")), "{name} is no doctest"),
                "sh" => {
                    // That one is running this.
                    let lines = code.lines().filter(|line| !line.starts_with("cargo xtask test"));
                    let lines = lines.map(sharing_builds);
                    let mut shell = command("bash -euc");
                    shell
                        .arg(Vec::from_iter(lines).join("\n"))
                        .env("CARGO_TARGET_DIR", target_dir())
                        .run()?;
                }
                _ => bail!("{name} has a snippet in {language:?}, which nothing runs"),
            }
        }
    }
    Ok(())
}
