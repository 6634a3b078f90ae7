"""The files of one rendered cell: a conda recipe and a wheel project that stand alone."""

import re
from functools import cache
from pathlib import Path

import msgspec

from generator import vendoring
from generator.recipe.target import Target
from generator.render.templates import Templates
from generator.vendoring.plan import Format, Source
from generator.vendoring.tree import Member, Tree

# The glibc versions that conda-forge has a sysroot for.
_SYSROOTS = ("2.17", "2.28", "2.34", "2.39")


def cell_files(target: Target, templates: Templates) -> Tree:
    files = _inside("wheel", _wheel_project(target, templates))
    if "conda" in target.formats:
        files |= _inside("conda", _conda_recipe(target, templates))
        if any(source.kind in ("pypi", "conda") for source in target.sources_for("conda")):
            files["fetch.sh"] = _rendered(templates, "fetch.sh", target, "conda")
            files["conda/requirements.txt"] = _rendered(
                templates, "requirements.txt", target, "conda"
            )
    return files


def engine_files() -> Tree:
    return _inside("vendoring", _engine())


def target_data(target: Target, package_format: Format) -> Tree:
    """What the engine reads: the plan, and the licence texts that the recipe supplies."""
    plan = msgspec.structs.replace(
        target.plan(package_format), sources=_rendered_sources(target, package_format)
    )
    licenses = {name: Member.of(path) for name, path in target.license_files.items()}
    text = msgspec.json.format(msgspec.json.encode(plan)) + b"\n"
    return {"plan.json": Member.of(text), **_inside("licenses", licenses)}


def template_context(target: Target, package_format: Format) -> dict[str, object]:
    sources = _rendered_sources(target, package_format)
    glibc = target.conda_floors.get("glibc")
    return {
        "target": target,
        "package": target.package,
        "format": package_format,
        "sources": sources,
        "providers": target.providers(package_format),
        "sysroot": glibc if glibc in _SYSROOTS and target.has_conda_runtimes else "",
        "has_licenses": bool(target.license_files)
        or any(rule.role == "license" and not rule.optional for rule in target.settings.files),
        # A package that carried its recipe would carry these too.
        "has_private_location": any(
            source.kind == "path" or "?" in "".join((source.location, *source.mirrors))
            for source in sources
        ),
    }


def _conda_recipe(target: Target, templates: Templates) -> Tree:
    names = {name: name for name in ("meta.yaml", "conda_build_config.yaml")}
    # conda-build would run a build.sh once more than there are outputs.
    names["build.sh"] = "install.sh" if target.dev_package else "build.sh"
    if target.platform.os == "win":
        names["bld.bat"] = "install.bat" if target.dev_package else "bld.bat"
    files = {
        name: _rendered(templates, f"conda/{template}", target, "conda")
        for template, name in names.items()
    }
    return files | target_data(target, "conda") | engine_files()


def _wheel_project(target: Target, templates: Templates) -> Tree:
    names = ("build_wheel.sh", "build_wheel.py", "pyproject.toml", "METADATA")
    files = {name: _rendered(templates, f"wheel/{name}", target, "wheel") for name in names}
    files["requirements.txt"] = _rendered(templates, "requirements.txt", target, "wheel")
    module = _inside("module", templates.module())
    return files | module | target_data(target, "wheel") | engine_files()


def _rendered(templates: Templates, name: str, target: Target, package_format: Format) -> Member:
    text = templates.render(name, **template_context(target, package_format))
    text = text.replace("\n", "\r\n") if name.endswith(".bat") else text
    return Member.of(text, executable=text.startswith("#!"))


def _rendered_sources(target: Target, package_format: Format) -> tuple[Source, ...]:
    """Without passwords: the builders and the engine all read ~/.netrc."""

    def anonymous(url: str) -> str:
        return re.sub(r"^(https?://)[^/]*@", r"\1", url)

    return tuple(
        msgspec.structs.replace(
            source, location=anonymous(source.location), mirrors=(*map(anonymous, source.mirrors),)
        )
        for source in target.sources_for(package_format)
    )


@cache
def _engine() -> Tree:
    folder = Path(vendoring.__file__).parent
    return {
        path.relative_to(folder).as_posix(): Member.of(path.read_bytes())
        for path in sorted(folder.rglob("*.py"))
    }


def _inside(folder: str, files: Tree) -> Tree:
    return {f"{folder}/{name}": member for name, member in files.items()}
