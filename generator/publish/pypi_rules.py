"""What PyPI refuses in a wheel, as far as the file alone can show.

These are the rules of Warehouse, PyPI's server, in its forklift/legacy.py, forklift/metadata.py,
utils/wheel.py and utils/zipfiles.py. What the static checks already refuse is not repeated.
"""

import configparser
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from packaging.metadata import Metadata, parse_email
from packaging.utils import canonicalize_name, parse_wheel_filename
from trove_classifiers import classifiers

from generator.model.names import module_name
from generator.packages.file_names import parse_file_name

_PLATFORM_TAGS = (
    r"any|win32|win_(amd64|arm64|ia64)|linux_armv[67]l",
    r"manylinux(1|2010)_(x86_64|i686)",
    r"manylinux2014_(x86_64|i686|aarch64|armv7l|ppc64|ppc64le|s390x)",
    r"manylinux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64|ppc64le|s390x|riscv64)",
    r"musllinux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64)",
    # After macOS 15 came macOS 26.
    r"macosx_(10_\d+|(11|12|13|14|15|26)_0)_"
    r"(x86_64|arm64|i386|ppc|ppc64|intel|fat|fat3|fat64|universal|universal2)",
    r"ios_\d+_\d+_(arm64|x86_64)_(iphoneos|iphonesimulator)",
    r"android_\d+_(arm64_v8a|armeabi_v7a|x86|x86_64)",
    r"pyemscripten_\d+_\d+_wasm32",
)
_MAX_SUMMARY_LENGTH = 512
_MAX_URL_LABEL_LENGTH = 32
# A wheel that unpacks to more than this size, and to more than this many times its own, is taken
# for a zip bomb.
_BOMB_SIZE = 64 << 20
_BOMB_RATIO = 50
_DATA_DESCRIPTOR_FLAG = 8


class _EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        """Keep the case of names."""
        return optionstr


def pypi_objections(wheel: Path) -> Iterator[str]:
    """The reasons for which PyPI would refuse a wheel."""
    yield from _check_file_name(wheel.name)
    file_name = parse_file_name(wheel.name)
    assert file_name  # It could not have been opened otherwise.
    dist_info = f"{file_name.name}-{file_name.version}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        yield from _check_zip(archive, wheel.stat().st_size)
        if f"{dist_info}/METADATA" not in archive.namelist():
            yield f"PyPI looks for its metadata in {dist_info}, spelled so. Build it again."
            return
        yield from _check_metadata(archive, dist_info)
        yield from _check_scripts(archive, dist_info)


def _check_file_name(file_name: str) -> Iterator[str]:
    project, version, _, tags = parse_wheel_filename(file_name)
    if not file_name.startswith(f"{module_name(project)}-"):
        yield f"PyPI wants the file's name to start with {module_name(project)}-. Build it again."
    if project in {canonicalize_name(name.strip("_")) for name in sys.stdlib_module_names}:
        yield f"PyPI refuses the name {project}, which is a module of Python's. Choose another."
    if version.local:
        yield 'PyPI refuses a local version. Set label = "" in the recipe\'s [wheel] table.'
    for platform in sorted({tag.platform for tag in tags}):
        if not any(re.fullmatch(pattern, platform) for pattern in _PLATFORM_TAGS):
            yield f"PyPI refuses the tag {platform}. Publish it to an internal index."


def _check_zip(archive: zipfile.ZipFile, size: int) -> Iterator[str]:
    entries = archive.infolist()
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > _BOMB_SIZE and unpacked > _BOMB_RATIO * size:
        yield (
            f"PyPI refuses a wheel that unpacks to more than {_BOMB_RATIO} times its size. "
            "Publish it to an internal index."
        )
    for entry in entries:
        if fault := _fault_in_entry(entry):
            yield f"PyPI refuses {fault}, as in {entry.filename!r}. Pack the wheel without it."
            return


def _fault_in_entry(entry: zipfile.ZipInfo) -> str | None:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "any compression but deflate"
    if entry.flag_bits & _DATA_DESCRIPTOR_FLAG:
        return "a zip data descriptor"
    if entry.comment:
        return "a comment on a zip entry"
    if re.search(r"[\x00-\x1f\x7f]", entry.filename):
        return "a control character in a file's name"
    return None


def _check_metadata(archive: zipfile.ZipFile, dist_info: str) -> Iterator[str]:
    fields, unparsed = parse_email(archive.read(f"{dist_info}/METADATA"))
    if fields.get("metadata_version", "") < "2.4":
        fields.pop("license_files", None)  # twine does not send it, so PyPI never sees it.
    faults = [f"the field {name} is unknown or malformed" for name in unparsed]
    try:
        metadata = Metadata.from_raw(fields)
    except ExceptionGroup as group:
        faults += [str(error) for error in group.exceptions]
    else:
        faults += _faults_in_fields(metadata)
        faults += _faults_in_urls(metadata)
        for name in metadata.license_files or ():
            if f"{dist_info}/licenses/{name}" not in archive.namelist():
                faults.append(f"the licence file {name} is not in {dist_info}/licenses")
    for fault in faults:
        yield f"PyPI refuses its metadata: {fault}. Correct the recipe, and build again."


def _faults_in_fields(metadata: Metadata) -> Iterator[str]:
    if len(metadata.summary or "") > _MAX_SUMMARY_LENGTH:
        yield f"the summary has more than {_MAX_SUMMARY_LENGTH} characters"
    if metadata.license and metadata.license_expression:
        yield "it has both License and License-Expression"
    for classifier in metadata.classifiers or ():
        if classifier not in classifiers:
            yield f"the classifier {classifier!r} is unknown or deprecated"
    for requirement in metadata.requires_dist or ():
        if requirement.url:
            yield f"it requires {requirement.name} from a URL"
    content_type = metadata.description_content_type or "text/x-rst"
    if metadata.description and content_type.startswith("text/x-rst"):
        from readme_renderer import rst

        if rst.render(metadata.description, stream=io.StringIO()) is None:
            yield "the description is not valid reStructuredText"


def _faults_in_urls(metadata: Metadata) -> Iterator[str]:
    urls = {"Home-page": metadata.home_page, "Download-URL": metadata.download_url}
    for label, url in (urls | (metadata.project_urls or {})).items():
        if not 0 < len(label) <= _MAX_URL_LABEL_LENGTH:
            yield f"the link label {label!r} must have 1 to {_MAX_URL_LABEL_LENGTH} characters"
        if url is not None and not _is_web_link(url):
            yield f"the link {label} is not an http or https URL"


def _is_web_link(url: str) -> bool:
    try:
        return urlsplit(url).scheme in ("http", "https")
    except ValueError:
        return False


def _check_scripts(archive: zipfile.ZipFile, dist_info: str) -> Iterator[str]:
    path = f"{dist_info}/entry_points.txt"
    if path not in archive.namelist():
        return
    entry_points = _EntryPoints(delimiters=("=",))
    try:
        entry_points.read_string(archive.read(path).decode())
    except (configparser.Error, UnicodeDecodeError):
        yield "PyPI cannot read its entry_points.txt as a UTF-8 INI file. Build it again."
        return
    for group in ("console_scripts", "gui_scripts"):
        if not entry_points.has_section(group):
            continue
        for name in entry_points[group]:
            if not re.fullmatch(r"[\w.-]+", name):
                yield (
                    f"PyPI refuses the script {name}: its name may hold only letters, digits, "
                    "`_`, `.` and `-`. Leave that program out, or publish to an internal index."
                )
