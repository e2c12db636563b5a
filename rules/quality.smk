# Scoring enhancement. A *version* of the scored speech is the noisy one, or what a model made.

MADE = "|".join(version_of(name, side) for name in ENHANCERS for side in ("noisy", "clean"))
MADE_VERSION, VERSION = f"{{version,{MADE}}}", f"{{version,noisy|{MADE}}}"


rule enhance_clips:
    """WAVs of whole test utterances. One job, since a GPU is slow to get and to start."""
    input:
        model=lambda w: expand(rules.train_enhancer.output.model, name=enhancer_of(w)),
        utterances=OUT / f"enhancement/splits/{SCORED_PAIRS}.csv",
        stores=stores("pairs"),
    output:
        wavs=[
            directory(OUT / "enhancement" / MADE_VERSION / shard)
            for shard in PAIR_SHARDS or ["000"]
        ],
    log:
        LOGS / "enhance_clips/{version}.log",
    benchmark:
        LOGS / "enhance_clips/{version}.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(enhancing_cost),
    params:
        script=script("enhance_clips", gpus=1),
        version=1,
        side=lambda w: model_and_side(w.version)[1],
        network=lambda w: ENHANCERS[enhancer_of(w)].network,
        compute=compute,
    shell:
        "{params.script} --model {input.model:q} --utterances {input.utterances:q}"
        " --stores {input.stores:q} --side {params.side:q} --network {params.network:q}"
        " --compute {params.compute:q} --wavs {output.wavs:q} --threads {threads} --log {log:q}"


rule score:
    """PESQ, STOI and the rest, for each utterance of a shard."""
    input:
        utterances=OUT / f"enhancement/splits/{SCORED_PAIRS}.csv",
        store=rules.pairs.output.store[0],
        enhanced=lambda w: [] if w.version == "noisy" else OUT / "enhancement" / w.version / w.shard,
    output:
        scores=STATE / "score" / VERSION / f"{SHARD}.json",
    log:
        LOGS / "score/{version}/{shard}.log",
    benchmark:
        LOGS / "score/{version}/{shard}.tsv"
    conda:
        "../envs/prepare.yaml"
    resources:
        **needs(lambda w: costs.scoring(*size_of("pairs", w))),
    params:
        script=script("score"),
        version=2,
        pesq=as_json(HAS_PESQ),
        mos=as_json(HAS_DNSMOS),
    shell:
        "{params.script} --utterances {input.utterances:q} --store {input.store:q}"
        " --shard {wildcards.shard:q} --enhanced {input.enhanced:q} --pesq {params.pesq}"
        " --mos {params.mos} --scores {output.scores:q} --log {log:q}"


rule average_quality:
    """Means over the test set, also by condition."""
    input:
        scores=lambda w: scores_of(w.version),
        pairs=rules.pair_table.output.table,
    output:
        means=report(OUT / "enhancement" / f"{VERSION}.json", category="Enhancement"),
    log:
        LOGS / "average_quality/{version}.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("average_quality"),
        version=2,
        part=SCORED_PAIRS,
    shell:
        "{params.script} --scores {input.scores:q} --pairs {input.pairs:q} --part {params.part:q}"
        " --means {output.means:q} --log {log:q}"


rule tabulate_quality:
    """Noisy and enhanced scores side by side, for each utterance."""
    input:
        scores=scores_of(VERSIONS),
    output:
        table=report(OUT / "enhancement/scores.csv", category="Enhancement"),
    log:
        LOGS / "tabulate_quality.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("tabulate_quality"),
        version=2,
    shell:
        "{params.script} --scores {input.scores:q} --table {output.table:q} --log {log:q}"


rule evaluate_enhancer:
    """What one model gains on noisy speech, and what it does to clean speech."""
    input:
        noisy=scores_of("noisy"),
        enhanced=lambda w: scores_of(version_of(w.name)),
        from_clean=lambda w: scores_of(version_of(w.name, "clean")),
        pairs=rules.pair_table.output.table,
    output:
        metrics=report(OUT / "models" / ENHANCING_MODEL / "metrics.json", category="Enhancement"),
    log:
        LOGS / "evaluate_enhancer/{name}.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("evaluate_enhancer"),
        version=1,
        part=SCORED_PAIRS,
    shell:
        "{params.script} --noisy {input.noisy:q} --enhanced {input.enhanced:q}"
        " --from-clean {input.from_clean:q} --pairs {input.pairs:q} --part {params.part:q}"
        " --metrics {output.metrics:q} --log {log:q}"


rule compare_enhancers:
    """The models side by side, as `compare` has those for languages."""
    input:
        scores=scores_of(VERSIONS[1:]),
        pairs=rules.pair_table.output.table,
    output:
        table=report(OUT / "enhancement/comparison.csv", category="Enhancement"),
    log:
        LOGS / "compare_enhancers.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("compare_enhancers"),
        version=1,
        models=as_json(ENHANCERS),
    shell:
        "{params.script} --scores {input.scores:q} --pairs {input.pairs:q}"
        " --models {params.models:q} --table {output.table:q} --log {log:q}"
