# Spectrogram PNGs and their databases.


rule spectrograms:
    """Each clip's plain picture, or its warped and cropped views."""
    input:
        orders=orders("spectrograms.{kind}"),
        wavs=rules.convert.output,
    output:
        pngs=directory(layout.pngs("{kind}", "{shard}")),
        tally=layout.tally(layout.pngs("{kind}", "{shard}")),
    log:
        layout.log("spectrograms", "{kind}", "{shard}"),
    priority: 1
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("spectrograms"),
    params:
        script=script("spectrograms"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule pack:
    """A shard's PNGs as Caffe Datums in an LMDB."""
    input:
        orders=orders("pack.{kind}"),
        pngs=rules.spectrograms.output,
    output:
        store=layout.store_files("{kind}", "{shard}"),
    log:
        layout.log("pack", "{kind}", "{shard}"),
    priority: 2
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("pack"),
    params:
        script=script("pack"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule export_database:
    """One split's pictures, raw, labelled and shuffled."""
    input:
        orders=orders("export.{kind}"),
        split=rules.split.output,
        stores=plan.store_files("{kind}"),
    output:
        database=directory(layout.export("{kind}", "{part}")),
        listing=layout.export_list("{kind}", "{part}"),
    log:
        layout.log("export", "{kind}", "{part}"),
    conda:
        "../envs/prepare.yaml"
    threads: 2
    resources:
        **needs("export"),
    params:
        script=script("export"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
