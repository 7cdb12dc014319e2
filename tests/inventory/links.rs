//! Every relative link in the Markdown files leads to a file, and to a heading in it.

use std::fs;
use std::path::Path;

use testkit::project_dir;
use walkdir::{DirEntry, WalkDir};

/// The lines outside blocks of code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let mut found = Vec::new();
    for heading in prose(page).filter(|line| line.starts_with('#')) {
        let mut name = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        name.retain(|it| it.is_alphanumeric() || "-_".contains(it));
        let numbered = (1..).map(|number| format!("{name}-{number}"));
        let free = [name.clone()].into_iter().chain(numbered).find(|it| !found.contains(it));
        found.extend(free);
    }
    found
}

fn broken_links(file: &Path) -> Vec<String> {
    let resolves = |link: &str| {
        let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if path.is_empty() { file.into() } else { file.with_file_name(path) };
        let has_anchor = |page: String| anchors(&page).iter().any(|it| it == anchor);
        target.exists() && (anchor.is_empty() || fs::read_to_string(target).is_ok_and(has_anchor))
    };
    let page = fs::read_to_string(file).unwrap();
    let links = prose(&page).flat_map(|line| line.split("](").skip(1));
    let links = links.filter_map(|rest| rest.split(')').next());
    links.filter(|link| !link.contains("://") && !resolves(link)).map(Into::into).collect()
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("a.md");
    let page = "# 1. A `b_c`, d\n## E\n## E\n```sh\n# f [x](no.md)\n```\n\
                [x](#1-a-b_c-d) [x](a.md#e-1) [x](https://example.org) [x](#f) [x](b.md)";
    fs::write(&file, page).unwrap();
    assert_eq!(broken_links(&file), ["#f", "b.md"]);
}

#[test]
fn every_link_resolves() {
    let is_ours = |it: &DirEntry| it.depth() != 1 || it.file_name() != "target";
    let files = WalkDir::new(project_dir()).into_iter().filter_entry(is_ours);
    let mut pages: Vec<_> = files.map(|it| it.unwrap().into_path()).collect();
    pages.retain(|file| file.extension().is_some_and(|it| it == "md"));
    assert!(pages.len() > 20, "{pages:?}");
    let broken = pages.iter().flat_map(|page| {
        broken_links(page).into_iter().map(move |link| format!("{}: {link}", page.display()))
    });
    let broken: Vec<_> = broken.collect();
    assert!(broken.is_empty(), "{broken:#?}");
}
