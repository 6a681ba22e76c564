"""The software bill of materials, in CycloneDX 1.6, read from the wheels themselves."""

import zipfile
from importlib.metadata import PackageMetadata, PathDistribution
from pathlib import Path

import msgspec
from msgspec import Struct
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from emsd_tools.bundle.wheels import sha256


class Wheel(Struct, frozen=True):
    name: str
    version: str
    file: str
    sha256: str
    licences: list[dict[str, object]]
    requires: frozenset[str]

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version} --hash=sha256:{self.sha256}"


def read_wheel(path: Path) -> Wheel:
    with zipfile.ZipFile(path) as archive:
        folder = next(entry for entry in zipfile.Path(archive).iterdir() if entry.name.endswith(".dist-info"))
        metadata = PathDistribution(folder).metadata
    needs = [Requirement(line) for line in metadata.get_all("Requires-Dist", [])]
    return Wheel(
        name=canonicalize_name(metadata["Name"]),
        version=metadata["Version"],
        file=path.name,
        sha256=sha256(path),
        licences=licences(metadata),
        requires=frozenset(canonicalize_name(need.name) for need in needs if "extra" not in str(need.marker)),
    )


def licences(metadata: PackageMetadata) -> list[dict[str, object]]:
    """A package states its licence as an SPDX expression, in classifiers, or in free text."""
    if expressions := metadata.get_all("License-Expression"):
        return [{"expression": expressions[0]}]
    classified = [line.split(" :: ")[-1] for line in metadata.get_all("Classifier", []) if line.startswith("License")]
    written = [text.splitlines()[0] for text in metadata.get_all("License", []) if text]
    return [{"license": {"name": name}} for name in classified or written]


def component(wheel: Wheel, kind: str) -> dict[str, object]:
    return {
        "type": kind,
        "bom-ref": wheel.name,
        "name": wheel.name,
        "version": wheel.version,
        "hashes": [{"alg": "SHA-256", "content": wheel.sha256}],
        "licenses": wheel.licences,
        "properties": [{"name": "emsd:file", "value": wheel.file}],
    }


def cyclonedx(product: Wheel, wheels: list[Wheel]) -> bytes:
    """The product has no package URL: it is not in the registry, where its name may be another's."""
    names = {wheel.name for wheel in wheels}
    bill = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": component(product, "application")},
        "components": [
            component(wheel, "library") | {"purl": f"pkg:pypi/{wheel.name}@{wheel.version}"}
            for wheel in wheels
            if wheel is not product
        ],
        "dependencies": [{"ref": wheel.name, "dependsOn": sorted(wheel.requires & names)} for wheel in wheels],
    }
    return msgspec.json.format(msgspec.json.encode(bill))
