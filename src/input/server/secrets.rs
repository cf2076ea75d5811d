//! Hides credentials in what a server says, since servers and proxies echo requests in their errors.

use base64::Engine;

use super::address::Login;

/// A header whose name has one of these carries a credential. Others, such as a tenant's name, help to read an error.
const CREDENTIAL_WORDS: [&str; 11] =
    ["auth", "cookie", "credential", "jwt", "key", "pass", "secret", "session", "signature", "token", "assertion"];
/// A shorter secret turns up inside ordinary words, where hiding it would garble the message and give it away.
const SHORTEST_DISTINCTIVE: usize = 6;

#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Takes what is secret of one header. Its name is in lower case.
    pub fn add_header(&mut self, name: &str, value: &str) {
        if !CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) {
            return;
        }
        if name == "cookie" {
            for cookie in value.split(';') {
                self.add(cookie.split_once('=').map_or(cookie, |(_, value)| value));
            }
            return;
        }
        let Some((scheme, credential)) = value.split_once(' ') else { return self.add(value) };
        self.add(credential);
        if !name.ends_with("authorization") {
            self.add(value);
        }
        if scheme.eq_ignore_ascii_case("basic")
            && let Ok(pair) = base64::engine::general_purpose::STANDARD.decode(credential.trim())
        {
            let Login { user, password } = Login::parse(&String::from_utf8_lossy(&pair));
            // A user without a password is a token.
            self.add(if password.is_empty() { &user } else { &password });
        }
    }

    fn add(&mut self, secret: &str) {
        if !secret.trim().is_empty() {
            self.0.push(secret.trim().to_owned());
        }
    }

    pub fn hidden_in(&self, text: &str) -> String {
        let mut places = Vec::new();
        for secret in &self.0 {
            for (start, _) in text.match_indices(secret) {
                let end = start + secret.len();
                let is_inside_word =
                    text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
                if secret.len() >= SHORTEST_DISTINCTIVE || !is_inside_word {
                    places.push(start..end);
                }
            }
        }
        places.sort_by_key(|place| place.start);

        let mut shown = String::new();
        let mut done = 0;
        for place in places {
            // Secrets can overlap.
            if place.start >= done {
                shown += &text[done..place.start];
                shown += "<redacted>";
            }
            done = done.max(place.end);
        }
        shown + &text[done..]
    }
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn only_credentials_are_hidden() {
        for (name, value, text, shown) in [
            ("x-scope-orgid", "team", "no tenant team", "no tenant team"),
            ("accept", "application/json", "not application/json", "not application/json"),
            ("authorization", "Bearer abc.def", "bad Bearer abc.def!", "bad Bearer <redacted>!"),
            ("authorization", "abcdef", "token%20abcdef", "token%20<redacted>"),
            ("authorization", "Basic bWU6cHc=", "bWU6cHc= is me:pw", "<redacted> is me:<redacted>"),
            ("authorization", "Basic dG9rOg==", "no user tok", "no user <redacted>"),
            ("x-api-key", "two words", "two words?", "<redacted>?"),
            ("cookie", "id=abcdef; other=ghijkl", "ghijkl, abcdef", "<redacted>, <redacted>"),
            ("x-auth-token", "e", "the token e expired", "the token <redacted> expired"),
            ("x-auth-token", "", "empty", "empty"),
        ] {
            let mut secrets = Secrets::default();
            secrets.add_header(name, value);
            assert_eq!(secrets.hidden_in(text), shown, "{name}: {value}");
        }
    }

    #[test]
    fn no_part_of_overlapping_secrets_is_left() {
        let mut secrets = Secrets::default();
        for value in ["abcdef", "abcdefgh", "efghijkl", "redacted"] {
            secrets.add_header("x-token", value);
        }
        assert_eq!(secrets.hidden_in("(abcdefghijkl)"), "(<redacted>)");
    }
}
