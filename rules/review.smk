# The clips that someone should listen to. Nothing is dropped until `exclude` names it.


rule review_clips:
    """Likely wrong labels, clips with no speech, and duplicates."""
    input:
        clips=rules.split.output.clips,
        screened=rules.screen.output.clips,
        copies=rules.copies.output.copies,
        encoder=lambda w: expand(rules.fetch_encoder.output.encoder, encoder=reviewing_encoder()),
        stores=lambda w: stores(f"embeddings-{reviewing_encoder()}"),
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
        " --copies {input.copies:q}"
        " --encoder {input.encoder:q} --stores {input.stores:q} --compute {params.compute:q}"
        " --table {output.table:q} --summary {output.summary:q} --threads {threads} --log {log:q}"
