//! What a file is meant to be, where parsing it has not told.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::paths::has_extension;

#[derive(Clone, Copy)]
pub enum TemplateLanguage {
    Helm,
    Erb,
    Jinja,
}

impl TemplateLanguage {
    /// Prometheus's own templates also have `{{`, so only what no rule file can have counts.
    pub fn of(name: &str, text: &str) -> Option<Self> {
        static SIGNS: LazyLock<[(TemplateLanguage, Regex); 3]> = LazyLock::new(|| {
            let helm = r#"\{\{[^}]*(\.(Values|Release|Chart|Files|Capabilities)(\.| +\x22)|include "|toYaml )|^\{\{-? *(if|range|with|define|end)\b"#;
            let erb = r"<%([=#-]| *(if|unless|else|elsif|end)\b| *[@$]| *\w+[.\[]).*%>";
            let jinja = r"\{%[-+]? *(if|for|raw|set|include|import|from|macro|block|extends)\b";
            [(TemplateLanguage::Helm, helm), (TemplateLanguage::Erb, erb), (TemplateLanguage::Jinja, jinja)]
                .map(|(language, sign)| (language, Regex::new(sign).expect("the pattern is valid")))
        });
        let path = Path::new(name);
        if has_extension(path, &["j2", "jinja", "jinja2"]) {
            return Some(Self::Jinja);
        }
        if has_extension(path, &["erb", "epp"]) {
            return Some(Self::Erb);
        }
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            if let Some((language, _)) = SIGNS.iter().find(|(_, sign)| sign.is_match(line)) {
                return Some(*language);
            }
        }
        has_extension(path, &["tpl", "tmpl", "gotmpl"]).then_some(Self::Helm)
    }

    /// What to say of a file in it that was named as a rule file.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Helm => "this file is a Helm template: pipe `helm template` into burnlatch",
            Self::Erb => "this file is an ERB template: render it, and pipe the result into burnlatch",
            Self::Jinja => "this file is a Jinja template: render it, and pipe the result into burnlatch",
        }
    }
}

pub fn is_named_as_yaml(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml", "json", "rules", "rule"])
}

/// Running such a file beside its original would run each rule twice.
pub fn is_named_as_copy(path: &Path) -> bool {
    let extensions = ["bak", "backup", "old", "orig", "rej", "save", "disabled", "example", "sample", "dist"];
    let of_packages = ["dpkg-old", "dpkg-new", "dpkg-dist", "rpmsave", "rpmnew"];
    path.to_string_lossy().ends_with('~') || has_extension(path, &extensions) || has_extension(path, &of_packages)
}

/// For text that is not valid YAML: whether that is a mistake, or it is in another language.
pub fn is_meant_as_yaml(name: &str, text: &str) -> bool {
    const FIRST_KEYS: [&str; 8] =
        ["groups", "slos", "namespace", "apiVersion", "kind", "rule_files", "evaluation_interval", "tests"];
    is_named_as_yaml(Path::new(name)) || first_key(text).is_some_and(|key| FIRST_KEYS.contains(&key))
}

pub fn starts_as_rule_file(text: &str) -> bool {
    first_key(text) == Some("groups")
}

fn first_key(text: &str) -> Option<&str> {
    const NOT_CONTENT: [&str; 4] = ["#", "%", "---", "<<<<<<<"];
    let is_content = |line: &&str| !line.trim().is_empty() && !NOT_CONTENT.iter().any(|start| line.starts_with(start));
    text.lines().find(is_content)?.split_once(':').map(|(key, _)| key.trim_end())
}
