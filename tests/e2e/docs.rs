//! The manual names what exists.

use paylatch_domain::model::Reason;
use strum::VariantArray;

const CASES: &str = include_str!("../../docs/operate/cases.md");
const GUARANTEES: &str = include_str!("../../docs/integrate/guarantees.md");

#[test]
fn every_case_reason_is_explained() {
    for reason in Reason::VARIANTS {
        assert!(CASES.contains(&format!("\n| `{reason}` |")), "{reason}");
    }
}

#[test]
fn every_test_that_the_guarantees_name_exists() {
    let folders = [
        "tests/e2e",
        "tests/e2e/dead_ends",
        "tests/e2e/selling",
        "tests/e2e/subscriptions",
        "tests/e2e/subscriptions/mirrored",
        "tests/simulation/tests",
        "shared/domain/tests/rules",
    ];
    let files = folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let source: String = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    let names: Vec<_> = GUARANTEES.split('`').skip(1).step_by(2).filter(|code| code.matches('_').count() > 3).collect();
    assert!(names.len() > 10);
    for name in names {
        assert!(source.contains(&format!("fn {name}(")), "{name}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let folders = ["integrate", "channels", "operate", "develop"].map(|folder| format!("docs/{folder}"));
    let pages = folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap()).map(|page| page.unwrap().path());
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|character: char| !character.is_alphanumeric() && !"-_".contains(character), "")
    };
    let mut links = 0;
    for page in pages.chain(["./README.md".into(), "./CONTRIBUTING.md".into()]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let linked = std::fs::read_to_string(file).unwrap_or_else(|_| panic!("{page:?} links to {target}"));
            let mut headings = linked.lines().filter(|line| line.starts_with('#')).map(anchor);
            assert!(heading.is_empty() || headings.any(|one| one == heading), "{page:?} links to {target}");
            links += 1;
        }
    }
    assert!(links > 100);
}
