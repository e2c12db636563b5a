# The clips that someone should listen to. Nothing is dropped until `exclude` names it.


rule fetch_language_token:
    """Runs where Snakemake does, as `fetch_encoder` does."""
    output:
        model=OUT / "encoders/languages" / f"{ENCODER}.pt",
    log:
        LOGS / "fetch_language_token/{encoder}.log",
    localrule: True
    conda:
        "../envs/train.yaml"
    params:
        script=script("fetch_language_token"),
        version=1,
        location=lambda w: plan.encoder_location(w.encoder),
    shell:
        "{params.script} --location {params.location:q} --model {output.model:q} --log {log:q}"


rule opinions:
    """The language that Whisper itself hears in each clip of a shard."""
    input:
        model=rules.fetch_language_token.output.model,
        waveforms=rules.embed.input.waveforms,
        decoded=rules.embed.input.decoded,
    output:
        table=STATE / "opinions" / ENCODER / f"{SHARD}.csv",
    log:
        LOGS / "opinions/{encoder}/{shard}.log",
    benchmark:
        LOGS / "opinions/{encoder}/{shard}.tsv"
    conda:
        "../envs/train.yaml"
    threads: math.ceil(usable_cores() / EMBEDDING_JOBS)
    resources:
        **needs(lambda w: costs.embedding(*size_of("corpus", w))._replace(bytes_written=0)),
    params:
        script=script("opinions", gpus=1),
        version=1,
        compute=compute,
    shell:
        "{params.script} --model {input.model:q} --waveforms {input.waveforms:q}"
        " --decoded {input.decoded:q} --compute {params.compute:q} --table {output.table:q}"
        " --threads {threads} --log {log:q}"


rule review_clips:
    """Likely wrong labels, clips with no speech, and duplicates."""
    input:
        clips=rules.split.output.clips,
        screened=rules.screen.output.clips,
        copies=rules.copies.output.copies,
        encoder=lambda w: expand(rules.fetch_encoder.output.encoder, encoder=reviewing_encoder()),
        stores=lambda w: stores(f"embeddings-{reviewing_encoder()}"),
        opinions=whispers_opinions,
    output:
        table=report(OUT / "review.csv", category="Corpus"),
        summary=STATE / "review.json",
    log:
        LOGS / "review.log",
    benchmark:
        LOGS / "review.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(costs.reviewing(CLIPS)),
    params:
        script=script("review_clips", gpus=1),
        version=1,
        compute=compute,
    shell:
        "{params.script} --clips {input.clips:q} --screened {input.screened:q}"
        " --copies {input.copies:q} --opinions {input.opinions:q}"
        " --encoder {input.encoder:q} --stores {input.stores:q} --compute {params.compute:q}"
        " --table {output.table:q} --summary {output.summary:q} --threads {threads} --log {log:q}"
