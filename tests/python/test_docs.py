"""The Python and C examples in the docs run as they stand, given the names that they leave to the reader."""

import os
import re
import subprocess

import pytest

from simulator import BUILD_DIR

from .support import ML_PYTHON, ML_VARIABLES, PACKAGE_DIR, PROGRAMS, ROOT, needs_ml, run_program

PAGE = (ROOT / "docs/phases.md").read_text()
# The example in profiling.md searches for minutes; test_profile.py makes its calls on a smaller plan.
OTHER_PAGES = ("README.md", "docs/comparisons.md", "docs/moving.md", "docs/tracking.md")
TEXT = "".join([PAGE, *((ROOT / page).read_text() for page in OTHER_PAGES)])
EXAMPLES = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
TRAINING = [example for example in EXAMPLES if "EnergyCallback" in example]
PLAIN = [example for example in EXAMPLES if example not in TRAINING]

READERS_WORK = """
import asyncio, time, types, joulemark
x = None
model = fused_model = lambda _: time.sleep(0.01) or types.SimpleNamespace(backward=lambda: time.sleep(0.01))
solve = work = lambda: time.sleep(0.3)
forward = backward = lambda batch: time.sleep(0.01)
batches = prompts = ["some words"] * 8
generate = lambda prompt: asyncio.sleep(0.1, prompt.split())
"""
READERS_MODELS = """
import lightning, tiny_models
model, args, dataset = tiny_models.language_model(), tiny_models.training_arguments(), tiny_models.SAMPLES
module, loader = tiny_models.regression(lightning), tiny_models.loader()
"""


def test_the_pages_have_examples():
    assert len(PLAIN) >= 9
    assert len(TRAINING) == 2


@pytest.mark.parametrize("example", PLAIN, ids=range(len(PLAIN)))
def test_an_example_prints_a_figure(machine, tmp_path, example):
    # A tracked session prints its link on stderr, where anything else fails the test.
    link_to_stdout = "import sys; sys.stderr = sys.stdout\n" if "track=" in example else ""
    printed = run_program(machine, READERS_WORK + link_to_stdout + example, cwd=tmp_path)
    assert re.search("[1-9]", printed)
    assert not re.search("None|nan", printed)


@needs_ml
def test_the_training_examples_log_energy(machine, tmp_path):
    huggingface, lightning = TRAINING
    program = READERS_MODELS + huggingface + "assert trainer.state.log_history[0]['energy_per_step_j'] > 0\n"
    env = ML_VARIABLES | {"PYTHONPATH": f"{PACKAGE_DIR}:{PROGRAMS}"}
    done = machine.run([ML_PYTHON, "-c", program + lightning], env=env, cwd=tmp_path, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "energy_per_step_j" in next(tmp_path.glob("lightning_logs/*/metrics.csv")).read_text()


def test_the_c_example_prints_a_figure(machine, tmp_path):
    (example,) = re.findall(r"```c\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "main.c").write_text(example + "#include <unistd.h>\nvoid solve(void) { usleep(300000); }\n")
    flags = [
        "-Wall",
        "-Werror",
        f"-I{ROOT}/include",
        f"-L{BUILD_DIR}",
        f"-Wl,-rpath,{BUILD_DIR}",
        "-ljoulemark",
    ]
    subprocess.run([os.environ.get("CC", "cc"), "main.c", *flags], cwd=tmp_path, check=True)
    assert float(machine.run([tmp_path / "a.out"], check=True).stdout.split()[0]) > 0.95 * 400 * 0.3
