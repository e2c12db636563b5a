# The files that each target stands for. Intermediate ones are named too, because Snakemake
# remakes a deleted file only on request.

PICTURES = [kind for kind in settings.stores if not kind.startswith("waveform")]
PLAYED_FROM = "wav" if PICTURES else settings.stores[-1]
# Every decoding gives the same report, so an export of audio need not wait for WAVs.
DECODED_TO = "waveform16000" if settings.exports_audio else PLAYED_FROM
SCORED_MODELS = [*settings.trained, ENSEMBLE] if len(settings.trained) > 1 else settings.trained
SCORED_PAIRS = "test" if "test" in plan.pair_splits else "val"
VERSIONS = ["noisy"] if plan.pair_splits == ["test"] else ["noisy", "enhanced"]


def about_the_split():
    """What every target of the language branch gives, although no other job needs it."""
    return [*rules.clip_table.output, *rules.audit.output]


def prepared():
    files = [*rules.rejected.output]
    if SHARDS:
        files += [*rules.split.output, *rules.screen.input.decoded, *about_the_split()]
        files += expand(rules.convert.output, shard=SHARDS if PICTURES else [])
        files += expand(rules.spectrograms.output, kind=PICTURES, shard=SHARDS)
        files += [
            file for kind in settings.stores for shard in SHARDS for file in store(kind, shard)
        ]
    if PAIR_SHARDS:
        files += [*rules.segments.output, *expand(rules.pairs.output, shard=PAIR_SHARDS)]
    return files


def exported():
    kinds = ["plain", "augmented"] if settings.augment.copies else ["plain"]
    lists = [*rules.split.output]
    formats = {
        "caffe": expand(rules.export_database.output, kind=kinds, part=["train", "val"]),
        "waveforms": lists + [file for shard in SHARDS for file in store("waveform16000", shard)],
    }
    if "parquet" in settings.export and not (engine.uses_conda or find_spec("pyarrow")):
        sys.exit("speechmill: export: parquet needs pyarrow; install the `parquet` extra")
    own = (formats.get(f) or expand(rules.export_audio.output, format=f) for f in settings.export)
    return [file for files in own for file in files] if SHARDS else []


def trained():
    if settings.trained and settings.split.val_per_class == 0:
        sys.exit(
            "speechmill: training needs validation clips, and split.val_per_class is 0; "
            "run the target `prepare` or `export`, or set train: []"
        )
    patterns = [*rules.train_model.output, *rules.curves.output, *rules.evaluate.output]
    return expand(patterns, name=settings.trained) + [*rules.compare.output] * bool(
        settings.trained
    )


def predicted():
    patterns = [*rules.predict_clips.output, *rules.evaluate.output]
    return trained() + expand(patterns, name=SCORED_MODELS)


def enhanced():
    files = [
        *expand(rules.average_quality.output, version=VERSIONS),
        *rules.tabulate_quality.output,
    ]
    if "enhanced" in VERSIONS:
        files += [*rules.train_enhancer.output, *expand(rules.curves.output, name=ENHANCER)]
        files += rules.enhance_clips.output
    return files if PAIR_SHARDS else []


def reviewed():
    return [*rules.review_clips.output, *rules.write_report.output]


def reported():
    return prepared() + [*rules.write_report.output]


def target(*parts):
    def files(wildcards):
        if not (wanted := [file for part in parts for file in part()]):
            listed = "formats in `export`" if exported in parts else "models in `train`"
            needed = "enhancement.root" if enhanced in parts else f"corpus.audio, and {listed}"
            sys.exit(
                f"speechmill: there is nothing to do for this target; the config needs {needed}"
            )
        return wanted + (about_the_split() if SHARDS and parts != (enhanced,) else [])

    return files


def asked_for():
    """The targets, less any prefix that a module gave them."""
    return {name.rpartition("_")[2] for name in engine.targets}


def shown(pattern, **names):
    """Which of these models or versions the report shows, and which are out of date.

    `report` by itself trains nothing. With other targets, it waits for what they make.
    """
    [(wildcard, values)] = names.items()
    asked = asked_for()
    alone = "all" not in asked and any(Path(name).stem in ("report", "review") for name in asked)
    parts = {"train": trained, "predict": predicted, "enhance": enhanced}
    coming = {file for name in parts.keys() & asked for file in parts[name]()}
    files = {value: expand(pattern, **{wildcard: value})[0] for value in values}
    fit = [v for v, f in files.items() if not alone or f in coming or engine.is_current(f)]
    return fit, [value for value in values if value not in fit and Path(files[value]).exists()]


def shown_models():
    return shown(rules.evaluate.output, name=SCORED_MODELS)


def shown_versions():
    return shown(rules.average_quality.output, version=VERSIONS if PAIR_SHARDS else [])


def results_to_show(wildcards):
    models, versions = shown_models()[0], shown_versions()[0]
    networks = settings.trained + ([ENHANCER] if PAIR_SHARDS and "enhanced" in VERSIONS else [])
    curves = expand(rules.curves.output, name=shown(rules.curves.output, name=networks)[0])
    review = rules.review_clips.output.table
    coming = any(Path(name).stem == "review" for name in asked_for())
    return dict(
        review=[review]
        * bool(SHARDS and settings.reviewer and (coming or engine.is_current(review))),
        metrics=expand(rules.evaluate.output, name=models),
        probabilities=expand(rules.predict_clips.output.probabilities, name=models),
        curves=curves,
        provenances=[Path(curve).with_name("provenance.json") for curve in curves],
        means=expand(rules.average_quality.output, version=versions),
        scores=expand(rules.score.output, version=versions, shard=PAIR_SHARDS),
        enhanced=rules.enhance_clips.output if "enhanced" in versions else [],
    )
