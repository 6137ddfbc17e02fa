import re
import subprocess

from harness import JOULEMARK


def help_of(*words):
    return subprocess.check_output([JOULEMARK, *words, "--help"], text=True)


def subcommands():
    return re.findall(r"(?m)^  ([a-z]+) ", help_of().partition("Options:")[0])


def flags_of(subcommand):
    return re.findall(r"(?m)^  (--[\w-]+)", help_of(subcommand))
