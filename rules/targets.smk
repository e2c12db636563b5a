# The files that each target stands for. Intermediate ones are named too, because Snakemake
# remakes a deleted file only on request.

PICTURES = [kind for kind in settings.stores if not kind.startswith("waveform")]
PLAYED_FROM = "wav" if PICTURES else settings.stores[-1]
# Every decoding gives the same report, so an export of audio need not wait for WAVs.
DECODED_TO = "waveform16000" if settings.exports_audio else PLAYED_FROM
SCORED_MODELS = [*settings.trained, ENSEMBLE] if len(settings.trained) > 1 else settings.trained
SCORED_PAIRS = "test" if "test" in plan.pair_splits else "val"
TRAINED_ENHANCERS = list(ENHANCERS) if PAIR_SHARDS and plan.pair_splits != ["test"] else []
VERSIONS = ["noisy", *map(version_of, TRAINED_ENHANCERS)]


def about_the_split():
    """Return what every target of the language branch gives, although no other job needs it."""
    return [*rules.clip_table.output, *rules.audit.output]


def prepared():
    """Return the files of the target `prepare`."""
    files = [*rules.rejected.output]
    if SHARDS:
        files += [*rules.split.output, *rules.screen.input.decoded, *about_the_split()]
        files += expand(rules.convert.output, shard=SHARDS if PICTURES else [])
        files += expand(rules.spectrograms.output, kind=PICTURES, shard=SHARDS)
        for kind in settings.stores:
            files += [file for shard in SHARDS for file in store(kind, shard)]
    if PAIR_SHARDS:
        files += [*rules.segments.output, *rules.pair_table.output]
        files += expand(rules.pairs.output, shard=PAIR_SHARDS)
        files += expand(rules.noises.output, shard=NOISE_SHARDS)
    return files


def exported():
    """Return the files of the target `export`."""
    has_pyarrow = engine.snakemake.uses_conda or find_spec("pyarrow")
    if "parquet" in settings.export and not has_pyarrow:
        sys.exit("speechmill: export: parquet needs pyarrow; install the `parquet` extra")
    return (exported_clips() if SHARDS else []) + (exported_pairs() if PAIR_SHARDS else [])


def exported_pairs():
    """Return the exports of the enhancement branch. `waveforms` is what `PairDataset` reads."""
    forms = [form for form in settings.export if form not in ("caffe", "waveforms")]
    files = expand(rules.export_pairs.output, format=forms)
    if "waveforms" in settings.export:
        files += [*rules.pair_table.output, *expand(rules.pairs.output, shard=PAIR_SHARDS)]
    return files


def exported_clips():
    """Return the exports of the language branch."""
    files = []
    for form in settings.export:
        if form == "caffe":
            kinds = ["plain", "augmented"] if settings.augment.copies else ["plain"]
            files += expand(rules.export_database.output, kind=kinds, part=["train", "val"])
        elif form == "waveforms":
            files += rules.split.output
            files += [file for shard in SHARDS for file in store("waveform16000", shard)]
        elif form != "wavs":
            files += expand(rules.export_audio.output, format=form)
    return files


def trained():
    """Return the files of the target `train`."""
    if not settings.trained:
        return []
    if settings.split.val_per_class == 0:
        sys.exit(
            "speechmill: training needs validation clips, and split.val_per_class is 0; "
            "run the target `prepare` or `export`, or set train: []"
        )
    patterns = [*rules.train_model.output, *rules.curves.output, *rules.evaluate.output]
    carrying_on = [name for name in settings.trained if settings.models[name].start_file]
    files = expand(patterns, name=settings.trained) + [*rules.compare.output]
    return files + expand(rules.score_start.output, name=carrying_on)


def predicted():
    """Return the files of the target `predict`."""
    patterns = [*rules.predict_clips.output, *rules.evaluate.output]
    return trained() + expand(patterns, name=SCORED_MODELS)


def enhanced():
    """Return the files of the target `enhance`."""
    files = expand(rules.average_quality.output, version=VERSIONS)
    files += [*rules.tabulate_quality.output, *rules.pair_table.output]
    if TRAINED_ENHANCERS:
        patterns = [*rules.train_enhancer.output, *rules.curves.output]
        files += expand([*patterns, *rules.evaluate_enhancer.output], name=TRAINED_ENHANCERS)
        files += expand(rules.enhance_clips.output, version=VERSIONS[1:])
        files += rules.compare_enhancers.output
    return files if PAIR_SHARDS else []


def reviewed():
    """Return the files of the target `review`."""
    return [*rules.review_clips.output, *rules.write_report.output]


def reported():
    """Return the files of the target `report`."""
    return prepared() + [*rules.write_report.output]


def target(*parts):
    """Return the input function of a target that stands for the files of those functions."""

    def files(wildcards):
        plan.require_inputs()
        wanted = [file for part in parts for file in part()]
        if not wanted:
            listed = "formats in `export`" if exported in parts else "models in `train`"
            needed = "enhancement.root" if enhanced in parts else f"corpus.audio, and {listed}"
            if exported in parts and PAIR_SHARDS:
                needed = "waveforms, wavs, parquet, webdataset or lhotse in `export`"
            sys.exit(
                f"speechmill: there is nothing to do for this target; the config needs {needed}"
            )
        return wanted + (about_the_split() if SHARDS and parts != (enhanced,) else [])

    return files


def asked_for():
    """Return the run's targets, less any prefix that a module gave them."""
    return {name.rpartition("_")[2] for name in engine.snakemake.targets}


def shown(pattern, **names):
    """Return which of these models or versions the report shows, and which are out of date.

    `report` by itself trains nothing. With other targets, it waits for what they make.
    """
    [(wildcard, values)] = names.items()
    asked = asked_for()
    alone = "all" not in asked and any(Path(name).stem in ("report", "review") for name in asked)
    parts = {"train": trained, "predict": predicted, "enhance": enhanced}
    coming = {file for name in parts.keys() & asked for file in parts[name]()}
    fit, out_of_date = [], []
    for value in values:
        file = expand(pattern, **{wildcard: value})[0]
        if not alone or file in coming or engine.is_current(file):
            fit.append(value)
        elif Path(file).exists():
            out_of_date.append(value)
    return fit, out_of_date


def shown_models():
    """Return the language models that the report shows, and those that are out of date."""
    return shown(rules.evaluate.output, name=SCORED_MODELS)


def shown_versions():
    """Return which of the noisy and the enhanced scores it shows, and which are out of date."""
    return shown(rules.average_quality.output, version=VERSIONS if PAIR_SHARDS else [])


def shown_review():
    """Return the review's table in a list, if it is current or this run makes it."""
    if not (SHARDS and settings.reviewer):
        return []
    table = rules.review_clips.output.table
    is_coming = any(Path(name).stem == "review" for name in asked_for())
    return [table] if is_coming or engine.is_current(table) else []


def results_to_show(wildcards):
    """Return the report's inputs that depend on what has been run."""
    models, _ = shown_models()
    versions, _ = shown_versions()
    networks, _ = shown(rules.curves.output, name=settings.trained + TRAINED_ENHANCERS)
    enhancers, _ = shown(rules.evaluate_enhancer.output, name=TRAINED_ENHANCERS)
    made = [version for version in versions if version != "noisy"]
    return dict(
        review=shown_review(),
        metrics=expand(rules.evaluate.output, name=models),
        probabilities=expand(rules.predict_clips.output.probabilities, name=models),
        curves=expand(rules.curves.output, name=networks),
        provenances=[OUT / "models" / name / "provenance.json" for name in networks],
        means=expand(rules.average_quality.output, version=versions),
        scores=scores_of(versions),
        gains=expand(rules.evaluate_enhancer.output, name=enhancers),
        enhanced=expand(rules.enhance_clips.output, version=made),
    )
