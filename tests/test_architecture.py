import re
import subprocess
import sys
from importlib import import_module

import pytest
from helpers import REPOSITORY

import speechmill

PACKAGE = REPOSITORY / "src/speechmill"


def test_imports_run_in_the_order_of_the_architecture_page():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    lines = re.findall(r"^  (\S.*?)  ", page.split("```")[1], re.MULTILINE)
    order = [name.strip("/") for line in lines for name in line.split(", ")]
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        text = path.read_text()
        assert path.stem == "internals" or not re.search(r"(from|import) snakemake", text)
        for used in re.findall(r"from speechmill\.(\w+)", text) if own in order else []:
            assert order.index(used) <= order.index(own), f"{path} imports {used}"


def test_training_needs_few_packages():
    script = """if True:
        import sys, train_model, train_enhancer, predict_clips, enhance_clips
        from speechmill.config.models import NETWORKS
        [__import__(f"speechmill.networks.{name}.recipe") for name in NETWORKS]
        print({"av", "snakemake", "pydantic", "librosa", "numba", "matplotlib"} & set(sys.modules))
    """
    folder = REPOSITORY / "workflow_scripts"
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True) == "set()\n"
    )


def test_the_public_names_import_torch_only_when_they_are_used():
    script = """if True:
        import sys, speechmill
        from speechmill import ComputeSettings, SpeechmillError, snakefile
        assert "torch" not in sys.modules
        print(*(getattr(speechmill, name).__name__ for name in speechmill.__all__))
    """
    names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert names == speechmill.__all__ and "Identifier" in names


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("dataset", "SpectrogramDataset WaveformDataset"),
        ("evaluation.identifier", "Identifier"),
        ("evaluation.denoiser", "Denoiser"),
        ("settings", "ComputeSettings"),
        ("files", "read_rows write_lines"),
        ("corpus.clips", "Clip"),
        ("corpus.recording", "Recording"),
    ],
)
def test_every_import_that_a_released_manual_shows_works(module, names):
    for name in names.split():
        found = getattr(import_module(f"speechmill.{module}"), name)
        assert found is getattr(speechmill, name, found) and found.__name__ == name
