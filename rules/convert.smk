# Decoding, one job for each shard. A decode report says what became of each recording, and its
# traits are what clips are later compared by.


rule convert:
    """Recordings to mono 16-bit WAV clips."""
    input:
        recordings=lambda w: plan.listing(f"corpus.{w.shard}"),
    output:
        wavs=directory(OUT / "wav" / SHARD),
        decoded=STATE / f"decoded/wav/{SHARD}.csv",
        traits=STATE / f"traits/wav/{SHARD}.npz",
    log:
        LOGS / "convert/{shard}.log",
    benchmark:
        LOGS / "convert/{shard}.tsv"
    priority: 3
    conda:
        "../envs/prepare.yaml"
    threads: spare_cores()
    resources:
        **needs(lambda w: costs.decoding(*size_of("corpus", w))),
    params:
        script=script("convert"),
        version=4,
        roots=as_json(plan.roots),
        audio=as_json(settings.audio),
    shell:
        "{params.script} --recordings {input.recordings:q} --roots {params.roots:q}"
        " --audio {params.audio:q} --wavs {output.wavs:q} --decoded {output.decoded:q}"
        " --traits {output.traits:q} --threads {threads} --log {log:q}"


rule waveforms:
    """Recordings to an LMDB of waveforms, for the models that need no PNGs."""
    input:
        recordings=lambda w: plan.listing(f"corpus.{w.shard}"),
    output:
        store=store(r"waveform{rate,\d+}", SHARD),
        decoded=STATE / r"decoded/waveform{rate,\d+}" / f"{SHARD}.csv",
        traits=STATE / r"traits/waveform{rate,\d+}" / f"{SHARD}.npz",
    log:
        LOGS / "waveforms/{rate}/{shard}.log",
    benchmark:
        LOGS / "waveforms/{rate}/{shard}.tsv"
    priority: 3
    conda:
        "../envs/prepare.yaml"
    threads: spare_cores()
    resources:
        **needs(lambda w: costs.in_store(costs.decoding(*size_of("corpus", w), int(w.rate)))),
    params:
        script=script("waveforms"),
        version=5,
        roots=as_json(plan.roots),
        audio=as_json(settings.audio),
    shell:
        "{params.script} --recordings {input.recordings:q} --roots {params.roots:q}"
        " --audio {params.audio:q} --rate {wildcards.rate:q} --store {output.store:q}"
        " --decoded {output.decoded:q} --traits {output.traits:q} --threads {threads} --log {log:q}"
