"""The rules are the contract: they can be overridden, and their scripts run by hand."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import REPOSITORY, jobs_in, rows, save, speech
from PIL import Image

from speechmill.runtime.errors import SpeechmillError
from speechmill.workflow.internals import TESTED_RELEASE, require_tested_release

HEAD = f"""
wildcard_constraints:
    shard="mine",
    name="mine",

module mill:
    snakefile: "{REPOSITORY / "Snakefile"}"
    config: config

use rule * from mill as mill_*
"""
OVERRIDE = """
use rule spectrograms from mill as mill_spectrograms with:
    input:
        wavs="my_wavs",
    output:
        pngs=directory("my_pngs/{kind,plain}/{shard,[0-9]+}"),

rule note:
    output: "notes/{kind}/{part}.txt"
    params: text=config["my_setting"]
    shell: "echo {params.text} > {output}"
"""


@pytest.fixture
def outer(project):
    project.snakefile = project.folder / "Snakefile"
    return project.with_corpus(3).configure(my_setting="hello", shards=1)


def test_a_rules_input_and_output_can_be_overridden(outer):
    outer.snakefile.write_text(HEAD + OVERRIDE)
    wav = save(outer.folder / "my_wavs/x.wav", speech(0, 4, 44_100), 44_100)
    targets = ["my_pngs/plain/000", "notes/any_kind/any.part.txt"]
    assert len(jobs_in(outer.run(*targets))) == 2 and not (outer.output / "wav").exists()
    assert (outer.folder / targets[1]).read_text() == "hello\n"
    before = np.array(Image.open(png := outer.folder / "my_pngs/plain/000/x.png"))
    assert "Nothing to be done" in outer.run(*targets)
    save(wav, speech(1, 4, 44_100), 44_100)
    assert jobs_in(outer.run(*targets)) == {"mill_spectrograms plain 000"}
    assert before.shape == (256, 341) and not np.array_equal(before, Image.open(png))


def test_our_settings_can_have_a_section_of_their_own(outer):
    outer.snakefile.write_text(HEAD)
    ours = {"corpus": {"audio": "audio", "labels": "labels.csv"}, "train": ["tdnn"]}
    outer.configure(speechmill=ours, output={"mine": 1}, train=True).run("mill_prepare")
    assert len(rows(outer.output / "clips.csv")) == 6


def test_the_architecture_pages_rule_works(outer):
    page = (REPOSITORY / "docs/architecture.md").read_text().partition("## Add a rule")[2]
    rule, script = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:2]
    copy = outer.folder / "checkout"
    copy.mkdir()
    parts = "Snakefile config.yaml envs profiles rules src workflow_scripts".split()
    subprocess.run(["cp", "-r", *(REPOSITORY / part for part in parts), copy], check=True)
    (copy / "workflow_scripts/long_clips.py").write_text(script)
    (copy / "rules/split.smk").write_text((copy / "rules/split.smk").read_text() + "\n\n" + rule)
    outer.snakefile = copy / "Snakefile"
    (outer.folder / "config.yaml").write_text(
        "{corpus: {audio: audio, labels: labels.csv}, train: [tdnn]}"
    )
    save(outer.folder / "audio/clip1.wav", speech(1, 9))
    outer.run("results/long_clips.txt")
    assert (outer.output / "long_clips.txt").read_text() == "clip1\n"


def test_scripts_run_by_hand(tmp_path):
    def script(name, *arguments):
        command = [sys.executable, REPOSITORY / f"workflow_scripts/{name}.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    save(tmp_path / "wavs/a.wav", speech(0, 1, 44_100), 44_100)
    picture = json.dumps({"shows": "plain", "audio": {"clip_seconds": 1}})
    draw = ["spectrograms", "--wavs", "wavs", "--picture", picture, "--pngs"]
    assert script(*draw, "pngs").returncode == script(*draw, "pngs").returncode == 0
    assert Image.open(tmp_path / "pngs/a.png").size == (83, 256)
    assert "wavs/a.wav is in the way" in script(*draw, "wavs").stderr
    assert "--pngs PNGS" in script("pack", "--help").stdout


def test_every_option_in_a_rule_comes_from_that_rule():
    """So a job can learn nothing but from its rule's inputs, outputs, params and wildcards."""
    text = "".join(path.read_text() for path in (REPOSITORY / "rules").glob("*.smk"))
    options = re.findall(
        r"--([\w-]+) (\S+?)[\s\"]", "".join(re.findall(r'shell:\n((?: +".*\n)+)', text))
    )
    assert len(options) > 100
    source = r"\{((input|output|params|wildcards)\.\w+|threads|log)(:q)?\}"
    assert [option for option, value in options if not re.fullmatch(source, value)] == []


def test_every_rule_can_be_overridden(outer):
    text = "".join(path.read_text() for path in (REPOSITORY / "rules").glob("*.smk"))
    names = re.findall(r"^rule (\w+):", text, re.MULTILINE)
    overrides = [
        f"use rule {name} from mill as mill_{name} with:\n    threads: 1\n" for name in names
    ]
    seed = "use rule split from mill as mill_split with:\n    params: seed=7\n"
    outer.snakefile.write_text(
        HEAD + "".join(overrides).replace(overrides[names.index("split")], seed)
    )
    printed = outer.configure(enhancement={"clean": "audio", "noise": "audio"}).run(
        "-np", "mill_all"
    )
    assert {"mill_write_report", "mill_train_enhancer phasen"} <= jobs_in(printed)
    assert "--seed 7" in printed


def test_a_temporary_input_of_the_users_is_no_change_once_it_is_gone(outer):
    own = """
rule louder:
    input: "results/wav/{number}"
    output: temp(directory("loud/{number}"))
    shell: "cp -r {input} {output}"

use rule spectrograms from mill as mill_spectrograms with:
    input: wavs="loud/{shard}"
"""
    outer.snakefile.write_text(HEAD + own)
    assert "louder 000" in jobs_in(outer.run("mill_prepare"))
    assert "Nothing to be done" in outer.run("mill_prepare")


def test_the_users_own_rules_run_without_any_of_ours(outer):
    own = """
rule note:
    output: "note.txt"
    run: open(output[0], "w").write("hello")
"""
    outer.snakefile.write_text(HEAD + own)
    outer.run("note.txt")
    assert (outer.folder / "note.txt").read_text() == "hello"


def test_the_hosts_default_target_may_download_the_corpus_that_our_rules_then_read(outer):
    download = """
rule download:
    output: directory("later")
    shell: "cp -r audio {output}"
"""
    outer.snakefile.write_text(download + HEAD + "print(workflow.resource_scopes['runtime'])\n")
    outer.configure(corpus={"audio": "later"})
    for target in ("mill_prepare", "results/splits/labels.txt"):
        assert "corpus.audio: there is no folder" in outer.refusal(target)
    printed = outer.run()
    assert jobs_in(printed) == {"download"} and "local" not in printed.splitlines()
    assert "mill_split" in jobs_in(outer.run("-n", "mill_prepare"))


def test_a_storage_provider_is_refused_in_one_line(project):
    options = ["--default-storage-provider", "fs", "--default-storage-prefix", "elsewhere"]
    assert "--default-storage-provider is not supported" in project.with_corpus(3).refusal(*options)


def test_only_the_tested_minor_release_of_snakemake_is_allowed():
    require_tested_release()
    with pytest.raises(SpeechmillError, match=r"works with Snakemake 9\.27, and found 9\.270\.1"):
        require_tested_release("9.270.1")
    assert f'"snakemake>={TESTED_RELEASE},<9.28"' in (REPOSITORY / "pyproject.toml").read_text()
