# Pretrained encoders and their embeddings. Every model with the same encoder shares them.

ENCODER = r"{encoder,[\w.-]+}"
# Shards scale better than threads do, but each job at once has its own copy of the encoder.
EMBEDDING_JOBS = min(4 * len(gpu_devices()) or 16, len(SHARDS) or 1)


rule fetch_encoder:
    """Runs where Snakemake does, since a cluster's nodes may have no internet.

    The file says which layers and tokens are used, so its embeddings always mean the same.
    """
    output:
        encoder=OUT / "encoders" / f"{ENCODER}.pt",
    log:
        LOGS / "fetch_encoder/{encoder}.log",
    priority: 4
    localrule: True
    conda:
        "../envs/train.yaml"
    params:
        script=script("fetch_encoder"),
        version=1,
        location=lambda w: plan.encoder_location(w.encoder),
    shell:
        "{params.script} --location {params.location:q} --encoder {output.encoder:q} --log {log:q}"


rule embed:
    """Each clip's embedding, and that of a short piece of it over a bad channel."""
    input:
        encoder=rules.fetch_encoder.output.encoder,
        waveforms=OUT / "lmdb/waveform16000/{shard}/data.mdb",
        decoded=STATE / "decoded/waveform16000/{shard}.csv",
    output:
        store=store(f"embeddings-{ENCODER}", SHARD),
    log:
        LOGS / "embed/{encoder}/{shard}.log",
    benchmark:
        LOGS / "embed/{encoder}/{shard}.tsv"
    conda:
        "../envs/train.yaml"
    threads: math.ceil(usable_cores() / EMBEDDING_JOBS)
    resources:
        **needs(lambda w: costs.embedding(*size_of("corpus", w))),
    params:
        script=script("embed", gpus=1),
        version=1,
        audio=as_json(settings.audio),
        compute=compute,
    shell:
        "{params.script} --encoder {input.encoder:q} --waveforms {input.waveforms:q}"
        " --decoded {input.decoded:q} --audio {params.audio:q} --compute {params.compute:q}"
        " --store {output.store:q} --threads {threads} --log {log:q}"
