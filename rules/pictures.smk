# Spectrogram PNGs and their databases.


rule spectrograms:
    """Each clip's plain picture, or its warped and cropped views."""
    input:
        wavs=rules.convert.output.wavs,
    output:
        pngs=directory(OUT / "png" / KIND / SHARD),
    log:
        LOGS / "spectrograms/{kind}/{shard}.log",
    benchmark:
        LOGS / "spectrograms/{kind}/{shard}.tsv"
    priority: 1
    conda:
        "../envs/prepare.yaml"
    threads: spare_cores(drawing_share)
    resources:
        **needs(drawing_cost),
    params:
        script=script("spectrograms"),
        version=1,
        picture=as_json(lambda w: settings.pictures(w.kind)),
    shell:
        "{params.script} --wavs {input.wavs:q} --picture {params.picture:q} --pngs {output.pngs:q}"
        " --threads {threads} --log {log:q}"


rule pack:
    """A shard's PNGs as Caffe Datums in an LMDB."""
    input:
        pngs=rules.spectrograms.output.pngs,
    output:
        store=store(KIND, SHARD),
    log:
        LOGS / "pack/{kind}/{shard}.log",
    benchmark:
        LOGS / "pack/{kind}/{shard}.tsv"
    priority: 2
    conda:
        "../envs/prepare.yaml"
    resources:
        **needs(lambda w: costs.in_store(drawing_cost(w))),
    params:
        script=script("pack"),
        version=1,
        views=lambda w: settings.pictures(w.kind).views,
    shell:
        "{params.script} --pngs {input.pngs:q} --views {params.views:q} --store {output.store:q}"
        " --log {log:q}"
