# PHASEN speech enhancement.


rule pairs:
    """Noisy and clean recordings to an LMDB of 16 kHz waveforms."""
    input:
        orders=orders("pairs", "pair_recordings.{shard}"),
    output:
        store=layout.store_files("pairs", "{shard}"),
        receipt=layout.receipt("pairs", "{shard}"),
    log:
        layout.log("pairs", "{shard}"),
    priority: 3
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("pairs"),
    params:
        script=script("pairs"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule segments:
    """The split of the pairs, and the index of their segments."""
    input:
        orders=orders("segments", "pair_manifest"),
        receipts=plan.pair_receipts,
    output:
        lists=[layout.pair_split(part) for part in (*PARTS, "unused")],
        index=layout.segments,
        summary=layout.pairs_summary,
    log:
        layout.log("segments"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("lists"),
    params:
        script=script("segments"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule train_enhancer:
    """Sees no test utterance, so none can pick its checkpoint."""
    input:
        orders=orders("train_enhancer"),
        index=rules.segments.output.index,
        stores=plan.store_files("pairs"),
    output:
        model=layout.model(ENHANCER),
        history=layout.history(ENHANCER),
    log:
        layout.log("train", ENHANCER),
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs("train_enhancer"),
    params:
        script=script("train_enhancer"),
        gpus=gpus,
    shell:
        "{params.script} --gpus {params.gpus} --threads {threads} --log {log:q} {input.orders:q}"


rule enhance_clips:
    """Enhanced WAVs of whole test utterances."""
    input:
        orders=orders("enhance"),
        model=rules.train_enhancer.output.model,
        lists=rules.segments.output.lists,
        store=rules.pairs.output.store,
    output:
        wavs=directory(layout.enhanced("{shard}")),
        tally=layout.tally(layout.enhanced("{shard}")),
    log:
        layout.log("enhance", "{shard}"),
    conda:
        "../envs/train.yaml"
    threads: 1
    resources:
        **needs("enhance"),
    params:
        script=script("enhance"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule score:
    """PESQ, STOI and the rest, for each utterance of a shard."""
    input:
        orders=orders("score"),
        lists=rules.segments.output.lists,
        store=rules.pairs.output.store,
        enhanced=enhanced_if_scored,
    output:
        scores=layout.shard_quality("{version}", "{shard}"),
    log:
        layout.log("score", "{version}", "{shard}"),
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("score"),
    params:
        script=script("score"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule average_quality:
    """Means over the test set."""
    input:
        orders=orders("average_quality"),
        scores=[layout.shard_quality("{version}", shard) for shard in plan.pair_shards],
    output:
        means=report(layout.quality("{version}"), category="Enhancement"),
    log:
        layout.log("average_quality", "{version}"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("small"),
    params:
        script=script("average_quality"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule tabulate_quality:
    """Noisy and enhanced scores side by side, for each utterance."""
    input:
        orders=orders("tabulate_quality"),
        scores=[layout.shard_quality(v, shard) for v in plan.versions for shard in plan.pair_shards],
    output:
        table=report(layout.quality_table, category="Enhancement"),
    log:
        layout.log("tabulate_quality"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("small"),
    params:
        script=script("tabulate_quality"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
