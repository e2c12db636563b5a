import re
import subprocess
import sys

from helpers import REPOSITORY

PACKAGE = REPOSITORY / "src/speechmill"


def test_imports_run_in_the_order_of_the_architecture_page():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    lines = re.findall(r"^  (\S.*?)  ", page.split("```")[1], re.MULTILINE)
    order = [name.strip("/") for line in lines for name in line.split(", ")]
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        text = path.read_text()
        assert path.stem in ("engine", "scheduling") or not re.search(
            r"(from|import) snakemake", text
        )
        for used in re.findall(r"from speechmill\.(\w+)", text) if own[0] != "_" else []:
            assert order.index(used) <= order.index(own), f"{path} imports {used}"


def test_training_needs_few_packages():
    script = """if True:
        import sys, train_model, train_enhancer, predict_clips, enhance_clips
        from speechmill.networks import NETWORKS
        [__import__(f"speechmill.networks.{name}.recipe") for name in NETWORKS]
        print({"av", "snakemake", "pydantic", "librosa", "numba", "matplotlib"} & set(sys.modules))
    """
    folder = REPOSITORY / "workflow_scripts"
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True) == "set()\n"
    )
