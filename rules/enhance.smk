# PHASEN speech enhancement.


rule pairs:
    """Noisy and clean recordings to an LMDB of 16 kHz waveforms."""
    input:
        pairs=lambda w: plan.listing(f"pairs.{w.shard}"),
        noises=lambda w: plan.listing("noises"),
    output:
        store=store("pairs", SHARD),
        decoded=STATE / f"decoded/pairs/{SHARD}.csv",
        timbres=STATE / f"traits/pairs/{SHARD}.npz",
    log:
        LOGS / "pairs/{shard}.log",
    benchmark:
        LOGS / "pairs/{shard}.tsv"
    priority: 3
    conda:
        "../envs/prepare.yaml"
    resources:
        **needs(lambda w: costs.pairs(*size_of("pairs", w))),
    params:
        script=script("pairs"),
        version=3,
        roots=as_json(plan.roots),
        mixing=as_json(settings.mixing),
        shards=len(PAIR_SHARDS),
    shell:
        "{params.script} --pairs {input.pairs:q} --noises {input.noises:q}"
        " --roots {params.roots:q} --mixing {params.mixing:q} --shard {wildcards.shard:q}"
        " --shards {params.shards:q} --store {output.store:q} --decoded {output.decoded:q}"
        " --timbres {output.timbres:q} --log {log:q}"


rule screen_pairs:
    """One row for each pair, and for each noise that cannot be used."""
    input:
        pairs=lambda w: plan.listing("pairs"),
        decoded=expand(rules.pairs.output.decoded, shard=PAIR_SHARDS),
    output:
        utterances=STATE / "screened_pairs.csv",
    log:
        LOGS / "screen_pairs.log",
    priority: 4
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("screen_pairs"),
        version=3,
    shell:
        "{params.script} --pairs {input.pairs:q} --decoded {input.decoded:q}"
        " --utterances {output.utterances:q} --log {log:q}"


rule segments:
    """The split of the pairs, and the index of their segments."""
    input:
        screened=rules.screen_pairs.output.utterances,
        timbres=expand(rules.pairs.output.timbres, shard=PAIR_SHARDS),
    output:
        lists=[OUT / f"enhancement/splits/{p}.csv" for p in ("train", "val", "test", "unused")],
        segments=OUT / "enhancement/segments.csv",
        summary=OUT / "enhancement/splits/summary.json",
    log:
        LOGS / "segments.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("segments"),
        version=4,
        split=as_json(settings.pair_split),
        seed=settings.seed,
        max_rejected=settings.max_rejected,
    shell:
        "{params.script} --screened {input.screened:q} --timbres {input.timbres:q}"
        " --split {params.split:q}"
        " --seed {params.seed:q} --max-rejected {params.max_rejected:q} --lists {output.lists:q}"
        " --segments {output.segments:q} --summary {output.summary:q} --log {log:q}"


rule train_enhancer:
    """Resumes as `train_model` does. Test utterances have no say."""
    input:
        segments=rules.segments.output.segments,
        stores=stores("pairs"),
        start=settings.enhancement.model.start_file or [],
    output:
        model=OUT / "models" / ENHANCER / "model.pt",
        history=OUT / "models" / ENHANCER / "history.csv",
        provenance=OUT / "models" / ENHANCER / "provenance.json",
    log:
        LOGS / "train/phasen.log",
    benchmark:
        LOGS / "train/phasen.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(settings.enhancement.model.cost(SEGMENTS)),
    params:
        script=script("train_enhancer", gpus="many"),
        version=settings.enhancement.model.version,
        network=as_json(settings.enhancement.model),
        frontend=as_json(settings.frontend(ENHANCER)),
        split=as_json({"split": settings.pair_split, "mixing": settings.mixing}),
        compute=compute,
        checkpoints=checkpoints,
    shell:
        "{params.script} --segments {input.segments:q} --stores {input.stores:q}"
        " --start {input.start:q}"
        " --network {params.network:q} --frontend {params.frontend:q}"
        " --split {params.split:q} --compute {params.compute:q} --checkpoints {params.checkpoints:q}"
        " --provenance {output.provenance:q}"
        " --model {output.model:q} --history {output.history:q} --threads {threads} --log {log:q}"


rule enhance_clips:
    """Enhanced WAVs of whole test utterances. One job, since a GPU is slow to get and to start."""
    input:
        model=rules.train_enhancer.output.model,
        utterances=OUT / f"enhancement/splits/{SCORED_PAIRS}.csv",
        stores=stores("pairs"),
    output:
        wavs=[directory(OUT / "enhancement/enhanced" / shard) for shard in PAIR_SHARDS],
    log:
        LOGS / "enhance_clips.log",
    benchmark:
        LOGS / "enhance_clips.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(enhancing_cost()),
    params:
        script=script("enhance_clips", gpus=1),
        version=1,
        compute=compute,
    shell:
        "{params.script} --model {input.model:q} --utterances {input.utterances:q}"
        " --stores {input.stores:q} --compute {params.compute:q}"
        " --wavs {output.wavs:q} --threads {threads} --log {log:q}"


rule score:
    """PESQ, STOI and the rest, for each utterance of a shard."""
    input:
        utterances=OUT / f"enhancement/splits/{SCORED_PAIRS}.csv",
        store=rules.pairs.output.store[0],
        enhanced=lambda w: (
            rules.enhance_clips.output[int(w.shard)] if w.version == "enhanced" else []
        ),
    output:
        scores=STATE / "score/{version,noisy|enhanced}" / f"{SHARD}.json",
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
        version=1,
        pesq=as_json(HAS_PESQ),
    shell:
        "{params.script} --utterances {input.utterances:q} --store {input.store:q}"
        " --shard {wildcards.shard:q} --enhanced {input.enhanced:q} --pesq {params.pesq}"
        " --scores {output.scores:q} --log {log:q}"


rule average_quality:
    """Means over the test set."""
    input:
        scores=expand(rules.score.output.scores, shard=PAIR_SHARDS, allow_missing=True),
    output:
        means=report(OUT / "enhancement/{version,noisy|enhanced}.json", category="Enhancement"),
    log:
        LOGS / "average_quality/{version}.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("average_quality"),
        version=1,
        part=SCORED_PAIRS,
    shell:
        "{params.script} --scores {input.scores:q} --part {params.part:q} --means {output.means:q}"
        " --log {log:q}"


rule tabulate_quality:
    """Noisy and enhanced scores side by side, for each utterance."""
    input:
        noisy=expand(rules.score.output.scores, version="noisy", shard=PAIR_SHARDS),
        enhanced=expand(rules.score.output.scores, version=VERSIONS[1:], shard=PAIR_SHARDS),
    output:
        table=report(OUT / "enhancement/scores.csv", category="Enhancement"),
    log:
        LOGS / "tabulate_quality.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("tabulate_quality"),
        version=1,
    shell:
        "{params.script} --noisy {input.noisy:q} --enhanced {input.enhanced:q}"
        " --table {output.table:q} --log {log:q}"
