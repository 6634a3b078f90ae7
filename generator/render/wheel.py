"""The wheel folder of a rendered cell."""

from collections.abc import Iterable
from dataclasses import dataclass

from generator.archives.archive import ArchiveLayer, Container
from generator.archives.tree import Member, Tree, inside
from generator.base import resources
from generator.building.plans import wheel_text
from generator.model import tools
from generator.model.plan import Format, Source
from generator.model.platforms import BinaryFormat
from generator.render.engine import download_tools, engine_zip
from generator.render.listing import list_steps
from generator.render.scripts import EngineScript, PlainScript, Script
from generator.render.sources import Addresses, ReadSource, urls_of
from generator.sources.download import pip_selector
from generator.standalone.cell import metadata_file
from generator.templating.templates import Templates


@dataclass(frozen=True)
class Download:
    """How a plain wheel script gets one source."""

    source: Source
    container: Container
    file: str  # Where the script puts the file, or a link to a local one.
    layers: tuple[ArchiveLayer, ...]
    urls: tuple[str, ...] = ()
    pip_options: tuple[str, ...] = ()


def wheel_files(script: Script, templates: Templates, addresses: Addresses) -> Tree:
    if isinstance(script, PlainScript):
        return _plain_files(script, templates, addresses)
    return _engine_files(script, templates)


def requirements_file(needed: Iterable[tools.Tool], script: Script, templates: Templates) -> Member:
    return templates.file("requirements.txt", **_context(script, needed))


def _context(script: Script, needed: Iterable[tools.Tool]) -> dict[str, object]:
    return {
        "target": script.target,
        "package": script.target.package,
        "format": script.format,
        "sources": script.sources,
        "script": script,
        "requirements": [tool.for_pip for tool in needed],
    }


def _engine_files(script: EngineScript, templates: Templates) -> Tree:
    platform = script.target.platform
    needed = [tools.BUILD, tools.WHEEL, tools.ZLIB_NG, *tools.ENGINE]
    if platform.wheel_os == "linux":
        needed.append(tools.AUDITWHEEL)
    if platform.binary_format == BinaryFormat.ELF:
        needed.append(tools.PATCHELF)
    elif platform.binary_format == BinaryFormat.PE:
        needed.append(tools.PEFILE)
    needed += download_tools(script.sources, bundles=bool(script.plan.bundled))
    context = _context(script, needed)
    names = ("build_wheel.sh", "build_wheel.py", "pyproject.toml", "backend.py")
    texts = {own.part: wheel_text(own, templates) for own in script.target.packages(Format.WHEEL)}
    return {
        **{name: templates.file(f"wheel/{name}", **context) for name in names},
        **{metadata_file(part): Member.of(text.metadata) for part, text in texts.items()},
        "requirements.txt": requirements_file(needed, script, templates),
        "engine.zip": engine_zip(),
        **inside("module", texts[""].module),
        **script.files,
    }


def _plain_files(script: PlainScript, templates: Templates, addresses: Addresses) -> Tree:
    files: Tree = {}
    wheels = []
    for package in script.packages:
        folder = package.files_folder
        listing = list_steps(package.steps, {}, script.target.platform, written_from=folder)
        files |= inside(folder, listing.written)
        wheels.append((package, listing))
    downloads = [_download(read, addresses) for read in script.read_sources]
    needed = [tools.WHEEL]
    if any(download.pip_options for download in downloads):
        needed.append(tools.PIP)
    if script.has_edits:
        needed.append(tools.PATCHELF)
    if any(download.container == Container.CONDA for download in downloads):
        needed.append(tools.CPH)
    if any(package.audit_with is not None for package in script.packages):
        needed.append(tools.AUDITWHEEL)
        files["audit.py"] = Member.of(resources.PACKAGE / "probes/audit.py")
    files["tools.py"] = Member.of(resources.PACKAGE / "probes/tools.py")
    files["requirements.txt"] = requirements_file(needed, script, templates)
    files["build_wheel.sh"] = templates.file(
        "wheel/build_wheel.sh",
        **_context(script, needed),
        wheels=wheels,
        downloads=downloads,
    )
    return files


def _download(read: ReadSource, addresses: Addresses) -> Download:
    source = read.source
    file = f"downloads/{read.file_name}"
    if source.kind == "path":
        return Download(source, read.container, file, read.layers)
    if source.kind == "pypi":
        return Download(
            source, read.container, file, read.layers, pip_options=tuple(pip_selector(source.tag))
        )
    return Download(source, read.container, file, read.layers, urls_of(source, addresses))
