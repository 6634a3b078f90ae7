"""Keeps the credentials in an address out of messages and files."""

import re


def without_password(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def redact(text: str) -> str:
    """Hide the passwords, conda tokens and signed queries in the URLs of a message."""
    text = re.sub(r"(://)[^/\s]*@", r"\1***@", text)
    text = re.sub(r"(://[^/\s]+/t/)[^/\s]+", r"\1***", text)
    return re.sub(r"(/[^\s?]*\?)[^\s'\")]+=[^\s'\")]*", r"\1***", text)
