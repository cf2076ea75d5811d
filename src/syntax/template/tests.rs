use super::{Context, External, Template};
use crate::base::time::Timestamp;

fn expand(text: &str) -> String {
    let labels = [("a", "b"), ("instance", "db.example.org:9100")].into_iter().collect();
    let query = |_: &str| {
        Ok(vec![([("i", "2")].into_iter().collect(), 20.0.into()), ([("i", "1")].into_iter().collect(), 10.0.into())])
    };
    let context = Context {
        labels: &labels,
        value: &5e10.into(),
        time: Timestamp::EPOCH,
        external: &External::default(),
        query: &query,
    };
    Template::parse(text).unwrap().expand(&context)
}

#[test]
fn templates_expand_as_in_go() {
    for (text, expected) in [
        ("{{ $value }} {{ $labels }} [{{ .Labels.none }}]", "5e+10 map[a:b instance:db.example.org:9100] []"),
        ("a  {{- /* note */ -}}\n b", "ab"),
        ("{{ if eq $labels.a \"x\" }}1{{ else if gt $value 1.0 }}2{{ else }}3{{ end }}", "2"),
        ("{{ range $i, $s := query \"x\" | sortByLabel \"i\" }}{{ $i }}={{ value $s }};{{ end }}", "0=10;1=20;"),
        ("{{ define \"t\" }}<{{ .arg0 }}>{{ end }}{{ template \"t\" (args 7) }}", "<7>"),
        ("{{ $labels.instance | stripDomain }} {{ $value | humanize }}", "db:9100 50G"),
        ("{{ printf \"%5.1f|%-3s|%03d|%d\" 2.25 \"a\" 7 1.5 }}", "  2.2|a  |007|%!d(float64=1.5)"),
        ("{{ (toDuration 5400.5).Round (toDuration 60) }} {{ (toDuration -90).Abs.Minutes }}", "1h30m0s 1.5"),
        ("{{ (toTime 0).Add (toDuration 1.5) }}", "1970-01-01 00:00:01.5 +0000 UTC"),
        // It returns a pointer, which is true whatever it points to.
        ("{{ if toDuration 0 }}{{ printf \"%T\" (toDuration 0) }}{{ end }}", "*time.Duration"),
    ] {
        assert_eq!(expand(text), expected);
    }
}

#[test]
fn runaway_templates_stop_at_a_named_limit() {
    for text in [
        "{{ define \"t\" }}{{ template \"t\" }}{{ end }}{{ template \"t\" }}",
        "{{ range 1000000000 }}{{ end }}",
        "{{ $s := \"xx\" }}{{ range 100 }}{{ $s = print $s $s }}{{ end }}",
        "{{ $s := \"1\" }}{{ range 100 }}{{ $s = (toTime 28000000).Format $s }}{{ end }}",
        "{{ ((toTime 0).AddDate 9223372036854775807 0 0).Year }}",
        "{{ $m := args 1 }}{{ range 100 }}{{ $m = args $m $m }}{{ end }}{{ $m }}",
    ] {
        assert!(expand(text).contains("past the limit of"), "{text}");
    }
}

#[test]
fn mistakes_are_refused_at_their_place() {
    for (text, place) in [("a {{ $label.x }}", "$label"), ("{{ humanise 1 }}", "humanise"), ("{{ $labels.a-b }}", "-")]
    {
        assert_eq!(&text[Template::parse(text).unwrap_err().span.range()], place);
    }
}
