# Reads the config and the corpus, and gives the rules the few words that they share.

import json
import sys
from importlib.util import find_spec
from pathlib import Path

if sys.version_info < (3, 14):
    sys.exit(f"speechmill: needs Python 3.14 or later, and {sys.executable} is older")

HOME = Path(str(workflow.current_basedir)).resolve().parent
if (HOME / "src").is_dir():
    sys.path.insert(0, str(HOME / "src"))

from speechmill.workflow import costs
from speechmill.config.whole import ENHANCER, ENSEMBLE
from speechmill.runtime.errors import one_line_errors
from speechmill.runtime.machine import MOST_THREADS, gpu_devices, usable_cores
from speechmill.workflow import console
from speechmill.workflow.command import command
from speechmill.workflow.engine import attach
from speechmill.workflow.gpus import job_compute

engine = attach(workflow, HOME, config)
plan, settings = engine.plan, engine.plan.config

OUT = Path(settings.output)
STATE, LOGS = OUT / ".state", OUT / "logs"
SHARDS, PAIR_SHARDS = plan.shards("corpus"), plan.shards("pairs")
CLIPS = sum(clips for clips, _ in plan.sizes.get("corpus", []))
SECONDS = sum(seconds for _, seconds in plan.sizes.get("corpus", []))
SEGMENTS = sum(seconds for _, seconds in plan.sizes.get("pairs", [])) / 4
HAS_PESQ = engine.uses_conda or bool(find_spec("pesq"))
MANY_THREADS = min(usable_cores() // (len(gpu_devices()) or 1) or 1, MOST_THREADS)
# Constraints stand in the patterns, where they cannot meet those of a workflow that uses this one.
SHARD, KIND, MODEL = r"{shard,\d+}", "{kind,plain|augmented}", r"{name,[\w-]+}"
LANGUAGE_MODEL = f"{{name,{'|'.join(settings.models)}}}"


def script(name, gpus=0):
    """The command that starts workflow_scripts/<name>.py. It also marks the rule as ours.

    `gpus` is how many the script can use: 0, 1 or "many".
    """
    path = HOME / f"workflow_scripts/{name}.py"
    plain = command(engine, path, {}, torchrun=False)
    # Snakemake does not track a param that takes `input` or `resources`. The latter is slow.
    start = (
        (lambda w, resources: command(engine, path, resources, torchrun=gpus == "many"))
        if gpus
        else lambda w, input: plain
    )
    start.engine = engine
    return start


def compute(wildcards, resources):
    return json.dumps(vars(job_compute(settings.compute, resources)))


def as_json(value):
    """A param for a script. `value` may be a function of the wildcards."""
    return lambda wildcards: json.dumps(
        value(wildcards) if callable(value) else value, default=vars
    )


def needs(cost):
    """A rule's resources, from a `Cost` or a function that gives one. Each retry asks for more."""
    of = cost if callable(cost) else lambda wildcards: cost

    def seconds(wildcards, threads, rulename):
        return engine.machine(rulename).seconds(of(wildcards), threads)

    return dict(
        mem_mb=lambda wildcards, attempt: of(wildcards).memory_mb * attempt,
        runtime=lambda w, threads, rulename, attempt: attempt
        * costs.minutes(seconds(w, threads, rulename)),
        slots=lambda wildcards, threads: min(threads, usable_cores()) * engine.is_local,
        expected_s=lambda w, threads, rulename: round(seconds(w, threads, rulename)),
        new_kb=lambda wildcards: int(of(wildcards).bytes_written / 1000),
        new_files=lambda wildcards: of(wildcards).files,
    )


def spare_cores(share=1):
    """Threads for a job of each shard, where there are more cores than shards."""
    return lambda w: max(
        1, int((engine.cores or 1) / len(SHARDS) * (share(w) if callable(share) else share))
    )


def drawing_share(wildcards):
    """Plain pictures and views are drawn at the same time, beside the jobs that split."""
    views = {kind: 4 + settings.pictures(kind).views for kind in {*PICTURES, wildcards.kind}}
    return 0.95 * views[wildcards.kind] / sum(views.values())


def size_of(branch, wildcards):
    """A shard's clips and seconds, as estimated."""
    return plan.sizes[branch][int(wildcards.shard)]


def enhancing_cost():
    """The test set is taken to be a tenth of the pairs."""
    count, seconds = (sum(own) / 10 for own in zip((0, 0), *plan.sizes.get("pairs", [])))
    return costs.enhancing(
        round(count), seconds, small=settings.enhancement.model.preset == "small"
    )


def store(kind, shard):
    return [OUT / "lmdb" / kind / shard / name for name in ("data.mdb", "format.json")]


def stores(kind):
    return [
        f"{OUT / 'lmdb' / kind}/{shard}/data.mdb"
        for shard in (PAIR_SHARDS if kind == "pairs" else SHARDS)
    ]


def predictions(name, suffix):
    return [OUT / "predictions" / name / f"{part}{suffix}" for part in ("val", "test")]


def drawing_cost(wildcards):
    return costs.pictures(settings.pictures(wildcards.kind), size_of("corpus", wildcards)[0])


def encoder_of(name):
    return plan.encoders.get(settings.models[name].pretrained)


def reviewing_encoder():
    if not (SHARDS and settings.reviewer):
        sys.exit("speechmill: review needs corpus.audio, and a model whose network is whisper")
    return encoder_of(settings.reviewer)


def model_stores(wildcards):
    encoder = encoder_of(wildcards.name)
    return stores(f"embeddings-{encoder}" if encoder else settings.frontend(wildcards.name).store)


def model_sounds(wildcards):
    """Each shard's samples, at the model's rate."""
    frontend = settings.frontend(wildcards.name)
    wavs = expand(rules.convert.output.wavs, shard=SHARDS)
    return wavs if frontend.reads_pngs else stores(frontend.store)


def prediction_stores(wildcards):
    """Stored views go by a clip's name, which must not sway an answer, so others are drawn."""
    has_views = settings.frontend(wildcards.name).shows == "augmented"
    return model_sounds(wildcards) if has_views else model_stores(wildcards)


def starting_point(wildcards):
    """The trained model or the pretrained encoder that a model starts from, if any."""
    model, encoder = settings.models[wildcards.name].starts_from, encoder_of(wildcards.name)
    return [
        *expand(rules.train_model.output.model, name=model or []),
        *expand(rules.fetch_encoder.output.encoder, encoder=encoder or []),
    ]


def checkpoints(wildcards, output):
    """No output, because Snakemake deletes those before a retry."""
    return str(Path(output.model).with_name("checkpoints"))


def start_run():
    with one_line_errors():
        console.announce(engine)
