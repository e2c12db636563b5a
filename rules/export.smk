# The data as other trainers read it.


rule export_database:
    """One split's pictures, raw, labelled and shuffled."""
    input:
        clips=rules.split.output.clips,
        labels=rules.split.output.labels,
        stores=lambda w: stores(w.kind),
    output:
        database=directory(OUT / "export" / f"{KIND}_{{part,train|val}}_lmdb"),
        listing=OUT / "export" / f"{KIND}_{{part,train|val}}.txt",
    log:
        LOGS / "export/{kind}/{part}.log",
    benchmark:
        LOGS / "export/{kind}/{part}.tsv"
    conda:
        "../envs/prepare.yaml"
    threads: 2
    resources:
        **needs(lambda w: costs.export(settings.pictures(w.kind), CLIPS, w.part)),
    params:
        script=script("export_database"),
        version=1,
        views=lambda w: settings.pictures(w.kind).views,
        seed=settings.seed,
    shell:
        "{params.script} --clips {input.clips:q} --labels {input.labels:q}"
        " --stores {input.stores:q} --kind {wildcards.kind:q} --part {wildcards.part:q}"
        " --views {params.views:q} --seed {params.seed:q} --database {output.database:q}"
        " --listing {output.listing:q} --threads {threads} --log {log:q}"


rule export_audio:
    """Every split's clips, in shuffled shards."""
    input:
        clips=rules.split.output.clips,
        labels=rules.split.output.labels,
        columns=lambda w: plan.listing("columns"),
        stores=stores("waveform16000"),
    output:
        folder=directory(OUT / "export/{format,parquet|webdataset|lhotse}"),
    log:
        LOGS / "export/{format}.log",
    benchmark:
        LOGS / "export/{format}.tsv"
    conda:
        "../envs/prepare.yaml"
    threads: 4
    resources:
        **needs(costs.export_audio(CLIPS, SECONDS)),
    params:
        script=script("export_audio"),
        version=2,
        seed=settings.seed,
    shell:
        "{params.script} --clips {input.clips:q} --labels {input.labels:q}"
        " --columns {input.columns:q} --stores {input.stores:q} --format {wildcards.format:q}"
        " --seed {params.seed:q} --folder {output.folder:q} --threads {threads} --log {log:q}"


rule export_pairs:
    """Every split's noisy and clean pairs."""
    input:
        pairs=OUT / "enhancement/pairs.csv",
        stores=stores("pairs"),
    output:
        folder=directory(OUT / "export/pairs/{format,wavs|parquet|webdataset|lhotse}"),
    log:
        LOGS / "export_pairs/{format}.log",
    benchmark:
        LOGS / "export_pairs/{format}.tsv"
    conda:
        "../envs/prepare.yaml"
    threads: 4
    resources:
        **needs(costs.export_audio(PAIRS, 2 * PAIR_SECONDS)),
    params:
        script=script("export_pairs"),
        version=1,
        seed=settings.seed,
    shell:
        "{params.script} --pairs {input.pairs:q} --stores {input.stores:q}"
        " --format {wildcards.format:q} --seed {params.seed:q} --folder {output.folder:q}"
        " --threads {threads} --log {log:q}"
