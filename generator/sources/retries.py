"""When a failed request is worth making again, for downloads and uploads alike."""

import time

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from generator.base.progress import log

ATTEMPTS = 4
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)  # Those that another attempt may get past.
LONGEST_WAIT = 60  # Seconds. A server that asks for more is given up on.


def seconds_to_wait(attempt: int, response: requests.Response | None) -> float:
    """The pause after a failed attempt. It doubles each time, and a server may ask for more."""
    seconds = 0.25 * 2.0**attempt
    if response is None:
        return seconds
    try:
        # The header may be a number or a date.
        return max(seconds, Retry().parse_retry_after(response.headers.get("Retry-After", "0")))
    except (InvalidHeader, ValueError, OverflowError):
        return seconds


def wait(seconds: float, cause: str) -> None:
    """Pause before another attempt, and say why."""
    log.info("Trying again in %.1f seconds, after %s", seconds, cause)
    time.sleep(seconds)
