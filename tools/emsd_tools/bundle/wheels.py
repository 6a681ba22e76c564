"""Gathers the wheels that a ship's computer needs, which may be of another kind than this one."""

import hashlib
import shlex
import subprocess
import tomllib
from pathlib import Path

from msgspec import Struct
from packaging.markers import Marker

from emsd.errors import InputError

GLIBC_MINOR = 28
# The bundle brings its own pip, because Debian's Python comes without one.
PIP = "pip==26.3.1"
PIP_SHA256 = "5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb"


class Target(Struct, frozen=True):
    arch: str
    python: str

    def needs(self, marker: str) -> bool:
        return Marker(marker).evaluate(
            {
                "implementation_name": "cpython",
                "os_name": "posix",
                "platform_machine": self.arch,
                "platform_python_implementation": "CPython",
                "platform_system": "Linux",
                "python_full_version": f"{self.python}.0",
                "python_version": self.python,
                "sys_platform": "linux",
            }
        )

    def pip_options(self) -> list[str]:
        platforms = [f"manylinux_2_{minor}" for minor in range(GLIBC_MINOR, 4, -1)] + ["manylinux2014"]
        return [f"--python-version={self.python}", *(f"--platform={name}_{self.arch}" for name in platforms)]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def uv(*arguments: str | Path) -> str:
    command = ["uv", *map(str, arguments)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise InputError("building a bundle needs uv, which is not on the PATH") from error
    if done.returncode:
        raise InputError(f"`{shlex.join(command[:5])} ...` failed:\n{done.stderr.strip()}")
    return done.stdout


def requirements(pylock: str, target: Target) -> list[str]:
    """The locked packages that the target needs, each with the hashes of its wheels."""
    return [
        f"{package['name']}=={package['version']} "
        + " ".join(f"--hash=sha256:{wheel['hashes']['sha256']}" for wheel in package["wheels"])
        for package in tomllib.loads(pylock)["packages"]
        if "marker" not in package or target.needs(package["marker"])
    ]


def download(pinned: list[str], target: Target, folder: Path) -> None:
    listing = folder.with_suffix(".txt")
    listing.write_text("\n".join(pinned))
    only_these = ("--no-deps", "--require-hashes", "--only-binary=:all:", "--requirement", listing)
    uv("tool", "run", PIP, "download", "--dest", folder, *only_these, *target.pip_options())
    listing.unlink()


def collect(source: Path, target: Target, contents: Path) -> None:
    """Fills `contents` with `wheels`, which has emsd and what it needs without its extras, and `pip`."""
    pylock = uv("export", "--project", source, "--locked", "--no-dev", "--no-emit-project", "--format=pylock.toml")
    uv("build", "--wheel", "--no-create-gitignore", "--out-dir", contents / "wheels", source)
    download(requirements(pylock, target), target, contents / "wheels")
    download([f"{PIP} --hash=sha256:{PIP_SHA256}"], target, contents / "pip")
