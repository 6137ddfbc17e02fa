"""The names that users rely on, as {where: names}. Run it to add new ones to the saved list."""

import ast
import collections
import re
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent / "sim"))

import surface_live
from harness import JOULEMARK, ROOT
from simulator import BUILD_DIR

SAVED = ROOT / "tests/release/surface.txt"
HEADING = "# Released names, none of which may vanish. To add new ones: python3 tests/surface.py\n"


def help_of(*words):
    return subprocess.check_output([JOULEMARK, *words, "--help"], text=True)


def subcommands():
    return re.findall(r"(?m)^  ([a-z]+) ", help_of().partition("Options:")[0])


def flags_of(subcommand):
    return re.findall(r"(?m)^  (--[\w-]+)", help_of(subcommand))


def command_names():
    for subcommand in subcommands():
        yield "command", subcommand
        yield from ((f"command {subcommand}", flag) for flag in flags_of(subcommand))
        for flag, choices in re.findall(r"(?m)^  (--[\w-]+) (\w+\|\S+)", help_of(subcommand)):
            yield from ((f"command {subcommand} {flag}", choice) for choice in choices.split("|"))


def joined(c_type):
    return "-".join(c_type.split())


def c_names():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", BUILD_DIR / "libjoulemark.so"], text=True
    )
    yield from (("c symbols", symbol) for symbol in re.findall(r"(?m) T (\S+)$", listing))
    header = re.sub(r"(?s)/\*.*?\*/", "", (ROOT / "include/joulemark.h").read_text())
    for name, body in re.findall(r"enum (\w+) \{([^}]*)", header):
        value = -1
        for constant, given in re.findall(r"(\w+)(?: = (\d+))?", body):
            value = int(given) if given else value + 1
            yield f"c enum {name}", f"{constant}={value}"
    for result, name, parameters in re.findall(r"(?m)^(\w[\w *]*?)\b(jm_\w+)\(([^)]*)\);", header):
        types = [re.sub(r"\w+$", "", parameter) for parameter in parameters.split(",")]
        yield f"c function {name}", "{}({})".format(joined(result), ",".join(map(joined, types)))


def arguments_of(where, function):
    """With its place where it has one, and with = where it may be left out."""
    arguments = function.args
    placed = [it.arg for it in arguments.posonlyargs + arguments.args if it.arg not in ("self", "cls")]
    yield from ((where, f"{place}.{name}") for place, name in enumerate(placed, 1))
    yield from ((where, f"{name}=") for name in placed[len(placed) - len(arguments.defaults) :])
    for keyword, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield from ((where, keyword.arg + mark) for mark in (["", "="] if default else [""]))
    yield from ((where, it.arg) for it in arguments.args if it.arg not in ("self", "cls"))
    yield from ((where, stars) for stars, it in (("*", arguments.vararg), ("**", arguments.kwarg)) if it)


def members_of(where, node, definitions):
    if isinstance(node, ast.FunctionDef):
        yield from arguments_of(f"{where}()", node)
    if not isinstance(node, ast.ClassDef):
        return
    for base in node.bases:
        yield from members_of(where, definitions.get(ast.unparse(base)), definitions)
    for member in node.body:
        name = member.target.id if isinstance(member, ast.AnnAssign) else getattr(member, "name", "_")
        if not name.startswith("_") or name.endswith("__"):
            yield where, name
        if not name.startswith("_") or name in ("__init__", "__call__"):
            yield from members_of(f"{where}.{name}", member, definitions)
    for inner in ast.walk(node):
        if isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store):
            yield from ((where, name) for name in re.findall(r"^self\.([a-z]\w*)$", ast.unparse(inner)))


def python_names():
    """Read, not imported: the callbacks need their frameworks."""
    modules = {
        path.stem: ast.parse(path.read_text()).body for path in (BUILD_DIR / "python/joulemark").glob("*.py")
    }
    defined = {
        module: {node.name: node for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
        for module, body in modules.items()
    }
    for module, body in modules.items():
        exported = [
            it.value for it in body if isinstance(it, ast.Assign) and ast.unparse(it.targets[0]) == "__all__"
        ]
        definitions = {
            alias.name: defined.get(node.module.removeprefix("joulemark."), {}).get(alias.name)
            for node in ast.walk(ast.Module(body, []))
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        } | defined[module]
        where = f"python joulemark.{module}".removesuffix(".__init__")
        for name in ast.literal_eval(exported[0]) if exported else []:
            if name in definitions:
                yield where, name
                yield from members_of(f"{where}.{name}", definitions[name], definitions)


def present():
    return {*command_names(), *c_names(), *python_names(), *surface_live.names()}


def saved():
    lines = [line.split(": ") for line in SAVED.read_text().splitlines() if not line.startswith("#")]
    return {(where, name) for where, names in lines for name in names.split()}


def save(names):
    places = collections.defaultdict(list)
    for where, name in sorted(names):
        places[where].append(name)
    SAVED.write_text(HEADING + "".join(f"{where}: {' '.join(names)}\n" for where, names in places.items()))


if __name__ == "__main__":
    old, now = saved(), present()
    save(old | now)
    print(f"Added {len(now - old)} names to {SAVED}")
    if old - now:
        sys.exit(f"These are still listed, but are gone: {sorted(old - now)}")
