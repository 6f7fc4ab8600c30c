//! The rules of imports that `docs/architecture.md` states, checked on the source without its tests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

/// The layers of `core`. Each imports only those before it.
const LAYERS: [&str; 10] = [
    "base",
    "model",
    "formats",
    "config",
    "planning",
    "ports",
    "protocols",
    "runtime",
    "services",
    "commands",
];

/// The path of a module or an item within its crate.
type Name = Vec<String>;

#[test]
fn core_imports_only_earlier_layers_and_no_command_imports_another() {
    let imports = sibling_imports("core/src");
    let rank = |layer: &String| LAYERS.iter().position(|it| it == layer).expect("a known layer");
    for (from, to) in &imports {
        match &from[..] {
            [layer] => assert!(rank(&to[0]) < rank(layer), "{layer} imports {to:?}"),
            [layer, command] => assert_ne!(layer, "commands", "{command} imports {to:?}"),
            _ => {}
        }
    }
    assert!(imports.contains(&(vec!["commands".into()], vec!["services".into()])));
}

#[test]
fn sibling_modules_form_no_cycle() {
    for root in [
        "core/src",
        "adapters/src",
        "adapters/http/src",
        "adapters/s3/src",
        "cli",
        "sim/src",
        "sim/cli",
    ] {
        let mut imports = sibling_imports(root);
        // An import can be part of a cycle only if its target imports and its source is imported.
        loop {
            let (sources, targets): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
            let before = imports.len();
            imports.retain(|(from, to)| targets.contains(from) && sources.contains(to));
            if imports.len() == before {
                break;
            }
        }
        assert!(imports.is_empty(), "a cycle in {root}: {imports:?}");
    }
}

/// Each pair of modules with one parent where something in the first names something in the second.
fn sibling_imports(root: &str) -> BTreeSet<(Name, Name)> {
    let mut code = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root), &Name::new(), &mut code);
    let path = Regex::new(r"(?-u)\b((?:\w+::)+)(?:\{([\w\s,]*)\}|(\w+|\*))").unwrap();
    let named: BTreeMap<_, _> =
        code.keys().map(|module| (module, names_in(module, &code, &path))).collect();

    let definition =
        Regex::new(r"(?-u)\b(?:struct|enum|trait|type|fn|const) (?:fn )?(\w+)").unwrap();
    let defined: BTreeMap<&[String], BTreeSet<&str>> = (code.iter())
        .map(|(module, text)| {
            (&module[..], definition.captures_iter(text).map(|it| it.extract::<1>().1[0]).collect())
        })
        .collect();

    let mut imports = BTreeSet::new();
    for (module, names) in &named {
        for name in names {
            let depth = (0..=name.len()).rfind(|depth| code.contains_key(&name[..*depth])).unwrap();
            let (parent, item) = name.split_at(depth);
            // An item that a module takes from one of its children belongs to that child.
            let provides = |import: &&Name| {
                let Some(((last, child), item)) = import.split_last().zip(item.first()) else {
                    return false;
                };
                child.len() > depth
                    && child.starts_with(parent)
                    && (last == item
                        || last == "*"
                            && defined.get(child).is_some_and(|it| it.contains(&item[..])))
            };
            let home =
                named[&parent.to_vec()].iter().find(provides).map_or(parent, |it| &it[..=depth]);
            if let Some(fork) = module.iter().zip(home).position(|(own, other)| own != other) {
                imports.insert((module[..=fork].to_vec(), home[..=fork].to_vec()));
            }
        }
    }
    imports
}

/// The full name of everything in its own crate that `module` names by a path.
fn names_in(module: &Name, code: &BTreeMap<Name, String>, path: &Regex) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    for found in path.captures_iter(&code[module]) {
        let mut name = module.clone();
        for segment in found[1].split_terminator("::") {
            match segment {
                "crate" => name.clear(),
                "super" => drop(name.pop()),
                "self" => {}
                _ => name.push(segment.into()),
            }
        }
        let is_foreign = name.starts_with(module)
            && name.len() > module.len()
            && !code.contains_key(&name[..=module.len()]);
        let items = found.get(2).or(found.get(3)).unwrap().as_str().split(',');
        for item in items.filter_map(|item| item.split_whitespace().next()).filter(|_| !is_foreign)
        {
            names.insert([&name[..], &[item.into()]].concat());
        }
    }
    names
}

fn read_modules(folder: &Path, parent: &Name, code: &mut BTreeMap<Name, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let module = match path.file_stem().unwrap().to_str().unwrap() {
            "tests" | "testing" => continue,
            "main" if path.with_file_name("lib.rs").exists() => continue,
            "lib" | "main" if parent.is_empty() => Name::new(),
            stem => [&parent[..], &[stem.into()]].concat(),
        };
        if path.is_dir() {
            read_modules(&path, &module, code);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(path).unwrap();
            let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
            let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
            code.insert(module, lines.collect::<Vec<_>>().join("\n"));
        }
    }
}
