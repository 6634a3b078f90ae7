"""Runs Windows programs under wine."""

from generator.model.platforms import PLATFORMS
from generator.verify.emulation import emulator_for
from tests.support.commands import run


def wine(*command, variables=None, **options):
    env = emulator_for(PLATFORMS["win-64"]).environment | (variables or {})
    return run("wine", *command, env=env, input="", **options)
