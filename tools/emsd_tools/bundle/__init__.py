"""The offline bundle: one archive that installs emsd on a computer with no network."""

import hashlib
import shutil
import tarfile
import tempfile
from pathlib import Path

from emsd.errors import InputError
from emsd_tools.bundle import bill
from emsd_tools.bundle.wheels import GLIBC_MINOR, Target, collect, sha256

FORMAT = 1
COPIED = ("systemd", "docs", "tests/hil")
INSTALLER = Path(__file__).with_name("install.sh")


def build(source: Path, target: Target, folder: Path) -> Path:
    """Bundles the clone at `source` with the versions in its lock file, and returns the archive."""
    for name in ("pyproject.toml", "uv.lock", "systemd/emsd.service"):
        if not (source / name).is_file():
            raise InputError(f"{source.resolve()}: has no {name}; run this in a clone of emsd, or give one as --source")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            contents = Path(scratch, "contents")
            collect(source, target, contents)
            for name in COPIED:
                shutil.copytree(source / name, contents / name, ignore=shutil.ignore_patterns("__pycache__", "test_*"))
            archive = pack(contents, target)
            return archive.replace(folder / archive.name)
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}") from error


def pack(contents: Path, target: Target) -> Path:
    """Adds the installer, the bill and the hashes to a folder with `wheels`, `pip` and `systemd`, and archives it."""
    wheels = [bill.read_wheel(path) for path in sorted(contents.glob("wheels/*.whl"))]
    product = next(wheel for wheel in wheels if wheel.name == "emsd")
    (contents / "requirements.txt").write_text("".join(f"{wheel.requirement}\n" for wheel in wheels))
    (contents / "sbom.cdx.json").write_bytes(bill.cyclonedx(product, wheels))
    shutil.copyfile(INSTALLER, contents / INSTALLER.name)
    # Two builds of one version must not share a folder aboard, or the second could not be rolled back.
    release = f"{product.version}-{hashlib.sha256(checksums(contents).encode()).hexdigest()[:8]}"
    (contents / "RELEASE").write_text(
        f"format={FORMAT}\nrelease={release}\narch={target.arch}\npython={target.python}\nglibc=2.{GLIBC_MINOR}\n"
    )
    (contents / "SHA256SUMS").write_text(checksums(contents))
    archive = contents.with_name(f"emsd-{release}-py{target.python}-{target.arch}.tar")
    with tarfile.open(archive, "w") as tar:
        tar.add(contents, archive.stem, filter=owned_by_root)
    return archive


def checksums(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return "".join(f"{sha256(path)}  {path.relative_to(folder)}\n" for path in files)


def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Unpacked by root, the files would otherwise belong to whoever has the builder's user number aboard."""
    mode = 0o755 if member.isdir() or member.name.endswith(".sh") else 0o644
    return member.replace(uid=0, gid=0, uname="root", gname="root", mode=mode, deep=False)
