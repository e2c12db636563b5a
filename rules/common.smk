# Reads the config and the corpus, and gives the rules the few words that they share.

import json
import math
import sys
from importlib.util import find_spec
from pathlib import Path

if sys.version_info < (3, 14):
    sys.exit(f"speechmill: needs Python 3.14 or later, and {sys.executable} is older")

HOME = Path(str(workflow.current_basedir)).resolve().parent
if (HOME / "src").is_dir():
    sys.path.insert(0, str(HOME / "src"))

from speechmill.workflow import costs
from speechmill.config.whole import ENSEMBLE
from speechmill.evaluation.versions import model_and_side, version_of
from speechmill.corpus.languages import languages_of
from speechmill.runtime.errors import one_line_errors
from speechmill.runtime.machine import MOST_THREADS, gpu_devices, usable_cores
from speechmill.workflow import console
from speechmill.workflow.command import command
from speechmill.workflow.engine import attach
from speechmill.workflow.gpus import job_compute

engine = attach(workflow, HOME, config)
plan, settings = engine.plan, engine.plan.config

# `--resources runtime` caps each submission, and not their sum. As a module, we leave that to the host.
if not engine.snakemake.is_module:

    resource_scopes:
        runtime="local",


OUT = Path(settings.output)
STATE, LOGS = OUT / ".state", OUT / "logs"
SHARDS, PAIR_SHARDS = plan.shards("corpus"), plan.shards("pairs")
CLIPS = sum(clips for clips, _ in plan.sizes.get("corpus", []))
SECONDS = sum(seconds for _, seconds in plan.sizes.get("corpus", []))
NOISE_SHARDS = plan.shards("noises")
PAIRS = sum(pairs for pairs, _ in plan.sizes.get("pairs", []))
PAIR_SECONDS = sum(seconds for _, seconds in plan.sizes.get("pairs", []))
SEGMENTS = PAIR_SECONDS / settings.enhancement.segment_seconds
IS_LOCAL = engine.snakemake.runs_locally
HAS_PESQ = engine.snakemake.uses_conda or bool(find_spec("pesq"))
HAS_DNSMOS = engine.snakemake.uses_conda or bool(
    find_spec("speechmos") and find_spec("onnxruntime")
)
# The threads of a job that runs a network: the cores that there are for each GPU.
MANY_THREADS = min(usable_cores() // (len(gpu_devices()) or 1) or 1, MOST_THREADS)
# Constraints stand in the patterns, where they cannot meet those of a workflow that uses this one.
SHARD, KIND, MODEL = r"{shard,\d+}", "{kind,plain|augmented}", r"{name,[\w-]+}"
ENHANCERS = settings.enhancers
LANGUAGE_NAMES = "|".join(name for name in settings.models if name not in ENHANCERS)
LANGUAGE_MODEL = f"{{name,{LANGUAGE_NAMES}}}"
ENHANCING_MODEL = f"{{name,{'|'.join(ENHANCERS)}}}"


def script(name, gpus=0):
    """Return the param that starts workflow_scripts/<name>.py. It also marks the rule as ours.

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
    """Return the compute settings as JSON, for a job with those resources."""
    return json.dumps(vars(job_compute(settings.compute, resources)))


def as_json(value):
    """Return a param that gives a value as JSON. `value` may be a function of the wildcards."""
    return lambda wildcards: json.dumps(
        value(wildcards) if callable(value) else value, default=vars
    )


def needs(cost):
    """Return a rule's resources, from a `Cost` or a function that gives one. Retries ask for more."""
    of = cost if callable(cost) else lambda wildcards: cost

    def seconds(wildcards, threads, rulename):
        return engine.machine(rulename).seconds(of(wildcards), threads)

    return dict(
        mem_mb=lambda wildcards, attempt: of(wildcards).memory_mb * attempt,
        runtime=lambda w, threads, rulename, attempt: attempt
        * costs.minutes(seconds(w, threads, rulename)),
        speechmill_cores=lambda w, threads: min(threads, usable_cores()) if IS_LOCAL else 0,
        expected_s=lambda w, threads, rulename: round(seconds(w, threads, rulename)),
        new_kb=lambda wildcards: int(of(wildcards).bytes_written / 1000),
        new_files=lambda wildcards: of(wildcards).files,
    )


def spare_cores(share=1):
    """Return the threads of a shard's job: its `share` of the cores that there are for a shard."""

    def threads(wildcards):
        cores_a_shard = (engine.cores or 1) / max(1, len(SHARDS))
        return max(1, int(cores_a_shard * (share(wildcards) if callable(share) else share)))

    return threads


def drawing_share(wildcards):
    """Return a kind of picture's share of the cores. Both kinds are drawn beside the split's jobs."""
    views = {kind: 4 + settings.pictures(kind).views for kind in {*PICTURES, wildcards.kind}}
    return 0.95 * views[wildcards.kind] / sum(views.values())


def size_of(branch, wildcards):
    """Return a shard's estimated clips and seconds."""
    return plan.sizes[branch][int(wildcards.shard)]


def enhancer_of(wildcards):
    """Return the name of the model that makes a version of the speech."""
    return model_and_side(wildcards.version)[0]


def enhancing_cost(wildcards):
    """Return the cost of enhancing the test set, which is taken to be a tenth of the pairs."""
    is_small = ENHANCERS[enhancer_of(wildcards)].shape.get("preset") != "published"
    return costs.enhancing(round(PAIRS / 10), PAIR_SECONDS / 10, small=is_small)


def scores_of(versions):
    """Return every shard's scores of those versions of the speech."""
    return expand(rules.score.output.scores, version=versions, shard=PAIR_SHARDS)


def store(kind, shard):
    """Return the two files of one shard's store."""
    return [OUT / "lmdb" / kind / shard / name for name in ("data.mdb", "format.json")]


def stores(kind):
    """Return the database file of every shard's store of that kind."""
    return [
        f"{OUT / 'lmdb' / kind}/{shard}/data.mdb"
        for shard in {"pairs": PAIR_SHARDS, "noises": NOISE_SHARDS}.get(kind, SHARDS)
    ]


def predictions(name, suffix):
    """Return a model's files of predictions, for validation and then for test."""
    return [OUT / "predictions" / name / f"{part}{suffix}" for part in ("val", "test")]


def drawing_cost(wildcards):
    """Return the cost of drawing one kind of picture for a shard."""
    return costs.pictures(settings.pictures(wildcards.kind), size_of("corpus", wildcards)[0])


def encoder_of(name):
    """Return the key of the encoder whose stored embeddings a model reads, or None."""
    return plan.encoders.get(settings.models[name].embedded_by)


def reviewing_encoder():
    """Return the key of the encoder whose embeddings `review` uses."""
    plan.require_inputs()
    if not (SHARDS and settings.reviewer):
        sys.exit("speechmill: review needs corpus.audio, and a model with a frozen whisper")
    return encoder_of(settings.reviewer)


def whispers_opinions(wildcards):
    """Return the tables of the languages that Whisper hears, if the classes are its languages."""
    shards = SHARDS if languages_of(plan.labels) else []
    return expand(rules.opinions.output.table, encoder=reviewing_encoder(), shard=shards)


def model_stores(wildcards):
    """Return the stores that a model is trained from."""
    encoder = encoder_of(wildcards.name)
    return stores(f"embeddings-{encoder}" if encoder else settings.frontend(wildcards.name).store)


def model_sounds(wildcards):
    """Return each shard's samples, at the model's rate."""
    frontend = settings.frontend(wildcards.name)
    wavs = expand(rules.convert.output.wavs, shard=SHARDS)
    return wavs if frontend.reads_pngs else stores(frontend.store)


def prediction_stores(wildcards):
    """Return the stores that a model predicts from.

    Stored views go by a clip's name, which must not sway an answer, so others are drawn.
    """
    has_views = settings.frontend(wildcards.name).shows == "augmented"
    return model_sounds(wildcards) if has_views else model_stores(wildcards)


def starting_point(wildcards):
    """Return the file of the model that a model starts from, if any."""
    model = ENHANCERS.get(wildcards.name) or settings.models[wildcards.name]
    return model.start_file or expand(OUT / "models/{name}/model.pt", name=model.starts_from or [])


def pretrained_encoder(wildcards):
    """Return the file of the encoder that a model is built on, if any."""
    encoder = plan.encoders.get(settings.models[wildcards.name].pretrained)
    return expand(rules.fetch_encoder.output.encoder, encoder=encoder or [])


def checkpoints(wildcards, output):
    """Return a model's folder of checkpoints. As an output, it would be deleted before a retry."""
    return str(Path(output.model).with_name("checkpoints"))


def start_run():
    """Check the disk, and start showing the time left."""
    with one_line_errors():
        console.announce(engine)
