"""Packs the binary of a wheel into an archive beside it: archive.py WHEEL TARGET."""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path


def main(wheel: Path, target: str) -> None:
    version = wheel.name.split("-")[1]
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as packed:
        (member,) = [name for name in packed.namelist() if Path(name).parent.name == "scripts"]
        binary = Path(folder, Path(member).name)
        binary.write_bytes(packed.read(member))
        binary.chmod(0o755)
        for name in ["LICENSE", "README.md", "CHANGELOG.md"]:
            shutil.copy(name, folder)
        archive = wheel.resolve().with_name(f"burnlatch-{version}-{target}")
        shutil.make_archive(str(archive), "zip" if "windows" in target else "gztar", folder)


main(Path(sys.argv[1]), sys.argv[2])
