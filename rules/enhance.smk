# Speech enhancement: preparing the pairs, and training.


rule noises:
    """Noises and rooms to an LMDB, for training to mix from."""
    input:
        sounds=lambda w: plan.listing(f"noises.{w.shard}"),
    output:
        store=store("noises", SHARD),
        decoded=STATE / f"decoded/noises/{SHARD}.csv",
    log:
        LOGS / "noises/{shard}.log",
    benchmark:
        LOGS / "noises/{shard}.tsv"
    priority: 3
    conda:
        "../envs/prepare.yaml"
    resources:
        **needs(lambda w: costs.in_store(costs.decoding(*size_of("noises", w), rate=16_000))),
    params:
        script=script("noises"),
        version=1,
        roots=as_json(plan.roots),
        channel=as_json(settings.audio.channel),
    shell:
        "{params.script} --sounds {input.sounds:q} --roots {params.roots:q}"
        " --channel {params.channel:q} --store {output.store:q} --decoded {output.decoded:q}"
        " --log {log:q}"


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
        version=4,
        roots=as_json(plan.roots),
        mixing=as_json(settings.mixing),
    shell:
        "{params.script} --pairs {input.pairs:q} --noises {input.noises:q}"
        " --roots {params.roots:q} --mixing {params.mixing:q}"
        " --store {output.store:q} --decoded {output.decoded:q}"
        " --timbres {output.timbres:q} --log {log:q}"


rule screen_pairs:
    """One row for each pair, and for each noise that cannot be used."""
    input:
        pairs=lambda w: plan.listing("pairs"),
        decoded=expand(rules.pairs.output.decoded, shard=PAIR_SHARDS),
        noises=expand(rules.noises.output.decoded, shard=NOISE_SHARDS),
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
        version=4,
    shell:
        "{params.script} --pairs {input.pairs:q} --decoded {input.decoded:q}"
        " --noises {input.noises:q} --utterances {output.utterances:q} --log {log:q}"


rule segments:
    """The split of the pairs, and the index of their segments."""
    input:
        screened=rules.screen_pairs.output.utterances,
        timbres=expand(rules.pairs.output.timbres, shard=PAIR_SHARDS),
        noises=lambda w: plan.listing("noises"),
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
        version=5,
        split=as_json(settings.pair_split),
        seed=settings.seed,
        max_rejected=settings.max_rejected,
    shell:
        "{params.script} --screened {input.screened:q} --timbres {input.timbres:q}"
        " --noises {input.noises:q} --split {params.split:q}"
        " --seed {params.seed:q} --max-rejected {params.max_rejected:q} --lists {output.lists:q}"
        " --segments {output.segments:q} --summary {output.summary:q} --log {log:q}"


rule pair_table:
    """A row for each pair, with what was mixed into it and the user's own columns."""
    input:
        lists=rules.segments.output.lists,
        columns=lambda w: plan.listing("pair_columns"),
    output:
        table=OUT / "enhancement/pairs.csv",
    log:
        LOGS / "pair_table.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("pair_table"),
        version=1,
    shell:
        "{params.script} --lists {input.lists:q} --columns {input.columns:q}"
        " --table {output.table:q} --log {log:q}"


rule train_enhancer:
    """Resumes as `train_model` does. Test utterances have no say."""
    input:
        segments=rules.segments.output.segments,
        stores=stores("pairs"),
        noises=rules.screen_pairs.input.noises,
        noise_stores=stores("noises"),
        start=starting_point,
    output:
        model=OUT / "models" / ENHANCING_MODEL / "model.pt",
        history=OUT / "models" / ENHANCING_MODEL / "history.csv",
        provenance=OUT / "models" / ENHANCING_MODEL / "provenance.json",
    log:
        LOGS / "train/{name}.log",
    benchmark:
        LOGS / "train_enhancer/{name}.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(lambda w: ENHANCERS[w.name].cost(SEGMENTS)),
    params:
        script=script("train_enhancer", gpus="many"),
        version=lambda w: ENHANCERS[w.name].version,
        network=as_json(lambda w: ENHANCERS[w.name]),
        frontend=as_json(lambda w: settings.frontend(w.name)),
        split=as_json({"split": settings.pair_split, "mixing": settings.mixing}),
        code=lambda w: ENHANCERS[w.name].code,
        compute=compute,
        checkpoints=checkpoints,
    shell:
        "{params.script} --segments {input.segments:q} --stores {input.stores:q}"
        " --noises {input.noises:q} --noise-stores {input.noise_stores:q} --start {input.start:q}"
        " --name {wildcards.name:q} --network {params.network:q} --frontend {params.frontend:q}"
        " --split {params.split:q} --compute {params.compute:q} --checkpoints {params.checkpoints:q}"
        " --provenance {output.provenance:q}"
        " --model {output.model:q} --history {output.history:q} --threads {threads} --log {log:q}"
