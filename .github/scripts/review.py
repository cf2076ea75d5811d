"""Runs `burnlatch review` for action.yml, and keeps one comment on the pull request up to date.

Of the pull request, only its number is read here. Its files reach only burnlatch, and burnlatch's output only a comment.
"""

import hashlib
import io
import json
import os
import platform
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tarfile
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

TARGETS = {
    ("Linux", "x86_64"): "x86_64-unknown-linux-musl.tar.gz",
    ("Linux", "aarch64"): "aarch64-unknown-linux-musl.tar.gz",
    ("Darwin", "arm64"): "aarch64-apple-darwin.tar.gz",
    ("Darwin", "x86_64"): "x86_64-apple-darwin.tar.gz",
    ("Windows", "AMD64"): "x86_64-pc-windows-msvc.zip",
}
# burnlatch's statuses for a review that passes, and for one that finds a harm.
VERDICTS = (0, 3)
COMMENTS_PER_PAGE = 100
LONGEST_ERROR = 20_000
TIMEOUT_SECONDS = 60


class NoBinary(Exception):
    """Says why there is no burnlatch to run."""


def download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return response.read()
    except urllib.error.URLError as error:
        raise NoBinary(f"burnlatch is not on PATH, and {url} gave: {error.reason}. Install it in an earlier step.")


def released_binary() -> Path:
    """Fetches the release that has this action's version."""
    manifest = (Path(__file__).parents[2] / "Cargo.toml").read_text(encoding="utf-8")
    version = re.findall(r'^version = "(.*)"', manifest, re.MULTILINE)[0]
    target = TARGETS.get((platform.system(), platform.machine()))
    if target is None:
        raise NoBinary("No release of burnlatch is for this runner. Install it in an earlier step.")
    release, name = f"{os.environ['REVIEW_RELEASES']}/v{version}", f"burnlatch-{version}-{target}"
    archive = download(f"{release}/{name}")
    if f"{hashlib.sha256(archive).hexdigest()}  {name}" not in download(f"{release}/SHA256SUMS").decode().splitlines():
        raise NoBinary(f"{name} does not have the checksum in SHA256SUMS.")
    if name.endswith(".zip"):
        return Path(zipfile.ZipFile(io.BytesIO(archive)).extract("burnlatch.exe", os.environ["RUNNER_TEMP"]))
    binary = Path(os.environ["RUNNER_TEMP"], "burnlatch")
    binary.write_bytes(tarfile.open(fileobj=io.BytesIO(archive)).extractfile("./burnlatch").read())
    binary.chmod(0o755)
    return binary


def review() -> "subprocess.CompletedProcess[str]":
    arguments = shlex.split(os.environ.get("REVIEW_ARGUMENTS", ""))
    try:
        binary = shutil.which("burnlatch") or released_binary()
    except NoBinary as cause:
        return subprocess.CompletedProcess([], returncode=1, stdout="", stderr=f"{cause}\n")
    command = [binary, "review", "--format", "markdown", *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "REVIEW_TOKEN"}
    return subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )


def comment_on(result: "subprocess.CompletedProcess[str]") -> str:
    if result.returncode in VERDICTS:
        return result.stdout
    # An earlier comment must not go on saying that all is well. Indented text cannot leave its block of code.
    quoted = "".join(f"    {line}\n" for line in result.stderr.splitlines())
    return f"### The rules could not be reviewed\n\n{quoted[:LONGEST_ERROR]}"


def api(method: str, path: str, body: "dict | None" = None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["GITHUB_API_URL"] + path, data, method=method)
    request.add_header("Accept", "application/vnd.github+json")
    request.add_header("Content-Type", "application/json")
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['REVIEW_TOKEN']}")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)


def own_login() -> "str | None":
    """The token's user. The token of a workflow or of an app has none."""
    try:
        return api("GET", "/user")["login"]
    except urllib.error.HTTPError:
        return None


def earlier_comment(comments: str, mark: str) -> "int | None":
    """Anybody can write the mark, and could then edit the review, so the author counts too."""
    login = own_login()
    page = 1
    while True:
        listed = api("GET", f"{comments}?per_page={COMMENTS_PER_PAGE}&page={page}")
        for comment in listed:
            author = comment.get("user") or {}
            is_own = author.get("login") == login if login else author.get("type") == "Bot"
            if is_own and (comment.get("body") or "").startswith(mark):
                return int(comment["id"])
        if len(listed) < COMMENTS_PER_PAGE:
            return None
        page += 1


def publish(text: str) -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text(encoding="utf-8"))
    if "pull_request" not in event:
        return
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    comments = f"{issues}/{int(event['pull_request']['number'])}/comments"
    name = re.sub(r"\W+", " ", os.environ.get("REVIEW_NAME", "review"))
    mark = f"<!-- burnlatch: {name} -->"
    earlier = earlier_comment(comments, mark)
    body = {"body": f"{mark}\n{text}"}
    if earlier is None:
        api("POST", comments, body)
    else:
        api("PATCH", f"{issues}/comments/{earlier}", body)


def main() -> int:
    sys.stdout.reconfigure(encoding="utf-8")
    result = review()
    text = comment_on(result)
    # The runner would obey a line of the output that starts with `::`.
    pause = secrets.token_hex(16)
    print(f"::stop-commands::{pause}\n{result.stdout}{result.stderr}\n::{pause}::")
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(text)
    try:
        publish(text)
    except urllib.error.URLError as error:
        # A pull request from a fork gets a token that cannot write.
        print(f"::warning::The comment could not be written ({error.reason}). The review is in the job's summary.")
    return result.returncode


sys.exit(main())
