"""The installer is run for real, on bundles whose `emsd` is a few lines that need no download."""

import ensurepip
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from emsd_tools.bundle import pack
from emsd_tools.bundle.wheels import Target, requirements, sha256
from emsd_tools.cli import main

HERE = Target(platform.machine(), "{}.{}".format(*sys.version_info))
STAND_IN = """
import sys
def main():
    if sys.argv[1] == "check":
        sys.exit(2 if float(open(sys.argv[3]).read().split(":")[1]) > {version} else 0)
    print("{version}")
"""
LOCK = """
packages = [
  {name = "old", version = "1", marker = "python_full_version < '3.12'", wheels = [{hashes = {sha256 = "aa"}}]},
  {name = "arm", version = "2", marker = "platform_machine == 'aarch64'", wheels = [{hashes = {sha256 = "bb"}}]},
  {name = "colorama", version = "3", marker = "sys_platform == 'win32'", wheels = [{hashes = {sha256 = "cc"}}]},
  {name = "all", version = "4", wheels = [{hashes = {sha256 = "dd"}}, {hashes = {sha256 = "ee"}}]},
]
"""


def write_wheel(folder, name, version, metadata, files):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n{metadata}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        for path, text in files.items():
            wheel.writestr(path.format(info=info), text)


def make_bundle(folder, version, target=HERE):
    contents = folder / f"usb stick {version}" / "contents"
    for part in ("wheels", "systemd", "docs"):
        (contents / part).mkdir(parents=True)
    (contents / "systemd/emsd.service").write_text(f"# unit of {version}\n")
    (contents / "systemd/emsd.sysusers").write_text("u emsd -\n")
    shutil.copytree(Path(ensurepip.__file__).with_name("_bundled"), contents / "pip")
    script = {"stand_in.py": STAND_IN.format(version=version)}
    script["{info}/entry_points.txt"] = "[console_scripts]\nemsd = stand_in:main\n"
    needs = "License-Expression: MIT\nRequires-Dist: Some_Library>=1\nRequires-Dist: jax; extra == 'train'"
    write_wheel(contents / "wheels", "emsd", version, needs, script)
    write_wheel(contents / "wheels", "some_library", "1.5", "Classifier: License :: OSI Approved :: BSD License", {})
    archive = pack(contents, target)
    with tarfile.open(archive) as tar:
        tar.extractall(archive.parent, filter="data")
    return archive.with_suffix("")


class Computer:
    def __init__(self, root):
        self.root = root
        self.config = root / "etc/emsd/emsd.yaml"
        self.current = root / "opt/emsd/current"

    def install(self, bundle, *options):
        command = [bundle / "install.sh", "--root", self.root, "--python", os.path.realpath(sys.executable), *options]
        return subprocess.run(command, capture_output=True, text=True)

    def roll_back(self):
        return self.install(self.current, "--rollback")

    def runs(self):
        version = subprocess.check_output([self.current / "bin/emsd", "--version"], text=True).strip()
        assert (self.root / "etc/systemd/system/emsd.service").read_text() == f"# unit of {version}\n"
        return version


@pytest.fixture
def computer(tmp_path):
    return Computer(tmp_path / "root")


def test_an_update_can_be_rolled_back_and_never_leaves_a_release_that_refuses_the_configuration(tmp_path, computer):
    first, second, third = (make_bundle(tmp_path, version) for version in ("1", "2", "3"))
    assert computer.install(first).returncode == 0
    assert "no earlier release" in computer.roll_back().stderr
    computer.config.write_text("needs: 1")
    assert computer.install(second).returncode == computer.install(second).returncode == 0
    assert computer.runs() == "2"

    computer.config.write_text("needs: 2")
    assert "refuses" in computer.roll_back().stderr
    assert "refuses" in computer.install(first).stderr
    assert computer.runs() == "2"
    shutil.copy(computer.root / "opt/emsd/previous/emsd.yaml", computer.config)
    assert computer.roll_back().returncode == 0
    assert computer.runs() == "1"

    assert computer.install(third).returncode == 0
    assert computer.runs() == "3"
    assert sorted(path.name[0] for path in computer.root.glob("opt/emsd/releases/*")) == ["1", "3"]
    assert computer.config.read_text() == "needs: 1"


def test_a_damaged_bundle_changes_nothing(tmp_path, computer):
    bundle = make_bundle(tmp_path, "1")
    wheel = next(bundle.glob("wheels/some*"))
    wheel.write_bytes(wheel.read_bytes()[:-1])
    done = computer.install(bundle)
    assert done.returncode == 2 and wheel.name in done.stderr and "damaged" in done.stderr
    assert not computer.root.exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [(Target("riscv64", HERE.python), "is for riscv64"), (Target(HERE.arch, "3.9"), "Python 3.9")],
)
def test_a_bundle_for_another_computer_changes_nothing(tmp_path, computer, target, message):
    done = computer.install(make_bundle(tmp_path, "1", target))
    assert done.returncode == 2 and message in done.stderr
    assert not computer.root.exists()


def test_the_bill_lists_each_wheel_with_its_hash_licence_and_needs(tmp_path):
    bundle = make_bundle(tmp_path, "1")
    bill = json.loads((bundle / "sbom.cdx.json").read_text())
    (library,) = bill["components"]
    assert library["purl"] == "pkg:pypi/some-library@1.5"
    assert library["hashes"][0]["content"] == sha256(next(bundle.glob("wheels/some*")))
    assert library["licenses"] == [{"license": {"name": "BSD License"}}]
    assert bill["metadata"]["component"]["licenses"] == [{"expression": "MIT"}]
    assert bill["dependencies"][0] == {"ref": "emsd", "dependsOn": ["some-library"]}


def test_the_lock_is_read_for_the_ships_computer_and_not_for_this_one():
    everywhere = "all==4 --hash=sha256:dd --hash=sha256:ee"
    assert requirements(LOCK, Target("x86_64", "3.11")) == ["old==1 --hash=sha256:aa", everywhere]
    assert requirements(LOCK, Target("aarch64", "3.13")) == ["arm==2 --hash=sha256:bb", everywhere]


def test_outside_a_clone_it_says_so(tmp_path):
    result = CliRunner().invoke(main, ["bundle", "--source", str(tmp_path), "--out", str(tmp_path / "dist")])
    assert result.exit_code == 2 and "clone of emsd" in result.output
