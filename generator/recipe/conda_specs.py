"""Spells and checks conda requirements.

rattler could parse them, but importing it takes as long as building a small SDK. The tests hold
this grammar to rattler's.
"""

import re

_SEGMENTS = r"[a-z0-9]+(?:[._][a-z0-9]+)*"
_VERSION = rf"(?:\d+!)?{_SEGMENTS}_?(?:\+{_SEGMENTS})?"
_BOUND = rf"(?:\*|(?:[<>]=?|[=!~]=|=)?{_VERSION}(?:\.?\*)?)"
_BUILD = r"(?!.*\*\*)[\w.+*]+"
_REQUIREMENT = re.compile(
    rf"\w[\w.-]*(?: {_BOUND}(?:[,|]{_BOUND})*(?:[ =]{_BUILD})?)?", re.ASCII | re.IGNORECASE
)
_NAME = re.compile(r"[\w.-]*")


def conda_spelling(requirement: str) -> str:
    """`name >=1,<2`, which is the only spelling that package metadata takes."""
    text = " ".join(requirement.split())
    rest = _NAME.sub("", text, count=1)
    name = text.removesuffix(rest)
    rest = re.sub(r" ?([,|]) ?", r"\1", rest.strip())
    rest = re.sub(r"([<>=!~]) ", r"\1", rest)
    if re.fullmatch(r"=?\d[\w.]*", rest):  # A bare version stands for all its releases.
        rest = rest.removeprefix("=") + ".*"
    return f"{name} {rest}".strip()


def conda_name(spec: str) -> str:
    """The package of a requirement, or of a source such as `CHANNEL::NAME=VERSION`."""
    return re.split(r"[^\w.-]", spec.rpartition("::")[2].strip())[0]


def is_conda_requirement(requirement: str) -> bool:
    """Whether every solver can read it, once it has its `conda_spelling`."""
    return _REQUIREMENT.fullmatch(conda_spelling(requirement)) is not None


def cuda_version_pin(cuda: str) -> str:
    """`12` allows every CUDA 12, and `12.4` or `12.4.1` only CUDA 12.4."""
    major, *minors = (int(number) for number in cuda.split("."))
    if not minors:
        return f"cuda-version >={major},<{major + 1}"
    minor = minors[0]
    return f"cuda-version >={major}.{minor},<{major}.{minor + 1}"
