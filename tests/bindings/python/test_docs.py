"""The Python blocks of README.md and docs/, each as a program of its own, and the names there."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import tarry

TESTS = Path(__file__).parents[2]
pages = runpy.run_path(str(TESTS / "docs/pages.py"))


def has_onnx():
    try:
        tarry.load_onnx("model.onnx")
    except ValueError as error:
        if "reads no ONNX models" in str(error):
            return False
        raise
    return True


@pytest.mark.parametrize("block", pages["blocks"]("python"), ids=lambda block: block.name)
def test_a_block_runs_and_prints_what_it_says(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "load_onnx" in block.code:
        runpy.run_path(str(TESTS / "cli/models.py"))
        if not has_onnx():
            pytest.skip("configured without ONNX")
    code = "\n" * (block.line - 1) + block.code  # so that a traceback has the page's line numbers
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", block.output)


def test_the_names_in_the_docs_exist():
    text = "".join(pages["prose"](page) for page in pages["PAGES"])
    names = set(re.findall(r"[` ]tarry\.(\w+)", text))
    assert "push" in names
    assert {name for name in names if not hasattr(tarry, name)} == set()
