# Decoding, one job a shard.


rule convert:
    """Recordings to mono 16-bit WAV clips."""
    input:
        orders=orders("convert", "recordings.{shard}"),
    output:
        wavs=directory(layout.wavs("{shard}")),
        tally=layout.tally(layout.wavs("{shard}")),
        receipt=layout.receipt("wav", "{shard}"),
    log:
        layout.log("convert", "{shard}"),
    priority: 3
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("convert"),
    params:
        script=script("convert"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule waveforms:
    """Recordings to an LMDB of waveforms, for the models that need no PNGs."""
    input:
        orders=orders("waveforms", "recordings.{shard}"),
    output:
        store=layout.store_files("waveform{rate}", "{shard}"),
        receipt=layout.receipt("waveform{rate}", "{shard}"),
    log:
        layout.log("waveforms", "{rate}", "{shard}"),
    priority: 3
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("waveforms"),
    params:
        script=script("waveforms"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
