//! The keys that each kind of rule file or object may have, and whose they are.

/// What holds a list of groups, and so decides their keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    /// A plain file, for Prometheus or any other ruler.
    RuleFile,
    PrometheusRule,
    VmRule,
    /// OpenShift's.
    AlertingRule,
    Google(GoogleScope),
}

/// The series that Google's managed service lets an object's rules see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GoogleScope {
    Namespace,
    Cluster,
    Global,
}

/// A mapping of a rule file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    File,
    Group,
    Rule,
}

/// Who brought in a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Prometheus,
    Burnlatch,
    Thanos,
    Mimir,
    Vmalert,
}

/// The keys of an alert that `compile` replaces.
pub const POLICY_KEYS: [&str; 4] = ["latch", "on_unknown", "max_hold", "missing_telemetry"];

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "a rule file",
            Self::Group => "a group",
            Self::Rule => "a rule",
        }
    }
}

impl Owner {
    const ALL: [Self; 5] = [Self::Prometheus, Self::Burnlatch, Self::Thanos, Self::Mimir, Self::Vmalert];

    pub fn of(part: Part, key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|owner| owner.keys(part).contains(&key))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Prometheus => "Prometheus",
            Self::Burnlatch => "burnlatch",
            Self::Thanos => "Thanos",
            Self::Mimir => "Mimir",
            Self::Vmalert => "vmalert",
        }
    }

    fn keys(self, part: Part) -> &'static [&'static str] {
        match (self, part) {
            (Self::Prometheus, Part::File) => &["groups"],
            (Self::Prometheus, Part::Group) => &["name", "interval", "query_offset", "limit", "labels", "rules"],
            (Self::Prometheus, Part::Rule) => {
                &["record", "alert", "expr", "labels", "annotations", "for", "keep_firing_for"]
            }
            (Self::Burnlatch, Part::File) => &["slos"],
            (Self::Burnlatch, Part::Rule) => &POLICY_KEYS,
            (Self::Thanos, Part::Group) => &["partial_response_strategy"],
            (Self::Mimir, Part::File) => &["namespace"],
            (Self::Mimir, Part::Group) => {
                &["source_tenants", "evaluation_delay", "align_evaluation_time_on_interval", "remote_write"]
            }
            (Self::Vmalert, Part::Group) => &[
                "type",
                "concurrency",
                "tenant",
                "params",
                "headers",
                "notifier_headers",
                "eval_alignment",
                "eval_delay",
                "eval_offset",
                "debug",
            ],
            (Self::Vmalert, Part::Rule) => &["debug", "update_entries_limit"],
            (Self::Burnlatch, Part::Group) | (Self::Thanos, Part::File | Part::Rule) => &[],
            (Self::Mimir, Part::Rule) | (Self::Vmalert, Part::File) => &[],
        }
    }
}

impl Schema {
    /// The schema's name with its article, for use in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::RuleFile => "a rule file",
            Self::PrometheusRule => "a `PrometheusRule`",
            Self::VmRule => "a `VMRule`",
            Self::AlertingRule => "an `AlertingRule`",
            Self::Google(GoogleScope::Namespace) => "a `Rules` object",
            Self::Google(GoogleScope::Cluster) => "a `ClusterRules` object",
            Self::Google(GoogleScope::Global) => "a `GlobalRules` object",
        }
    }

    pub fn is_kubernetes_object(self) -> bool {
        self != Self::RuleFile
    }

    /// burnlatch's own are among them, since `compile` takes those out.
    pub fn keys(self, part: Part) -> Vec<&'static str> {
        let mut keys = Vec::new();
        for owner in Owner::ALL {
            keys.extend(owner.keys(part).iter().filter(|key| self.has(owner, part, key)));
        }
        keys
    }

    pub fn has(self, owner: Owner, part: Part, key: &str) -> bool {
        let is_in_every_object =
            part == Part::Rule && key != "keep_firing_for" || matches!(key, "groups" | "name" | "interval" | "rules");
        match (self, owner) {
            (Self::RuleFile, _) | (_, Owner::Burnlatch) => true,
            (Self::PrometheusRule, Owner::Prometheus | Owner::Thanos) | (Self::VmRule, Owner::Vmalert) => true,
            (Self::VmRule, Owner::Prometheus) => key != "query_offset",
            (Self::AlertingRule, Owner::Prometheus) => is_in_every_object && key != "record",
            (Self::Google(_), Owner::Prometheus) => is_in_every_object,
            (_, Owner::Thanos | Owner::Mimir | Owner::Vmalert) => false,
        }
    }

    /// Whether `check rules` takes a key that this schema has. promtool reads no objects, so one may also have
    /// the settings that its operator consumes, and that do not move an evaluation.
    pub fn passes_promtool(self, part: Part, key: &str) -> bool {
        match Owner::of(part, key) {
            Some(Owner::Prometheus | Owner::Burnlatch) => true,
            Some(Owner::Thanos | Owner::Mimir | Owner::Vmalert) => {
                self.is_kubernetes_object()
                    && part == Part::Group
                    && !matches!(key, "eval_delay" | "eval_offset" | "debug")
            }
            None => false,
        }
    }

    /// Whether `""` is a way to leave the key out.
    pub fn allows_empty(self, key: &str) -> bool {
        match self {
            Self::RuleFile => false,
            Self::PrometheusRule => key != "keep_firing_for",
            Self::VmRule | Self::AlertingRule | Self::Google(_) => true,
        }
    }
}

/// Which tools' objections to a file count as errors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strictness {
    /// Only what leaves a rule's meaning unclear. An object may have a number for text, or another kind's key.
    #[default]
    Meaning,
    /// Also whatever Kubernetes would refuse.
    Deployment,
    /// Also whatever promtool would refuse. It knows no other ruler's keys.
    Promtool,
}
