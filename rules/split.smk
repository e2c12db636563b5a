# The clip manifest and the split. These are only lists.


rule copies:
    """The clips that hold the same stretch of sound, whatever was done to it."""
    input:
        traits=[STATE / f"traits/{DECODED_TO}/{shard}.npz" for shard in SHARDS],
    output:
        copies=STATE / "copies.csv",
        common=STATE / "common.txt",
    log:
        LOGS / "copies.log",
    priority: 4
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("copies"),
        version=2,
    shell:
        "{params.script} --traits {input.traits:q} --copies {output.copies:q}"
        " --common {output.common:q} --log {log:q}"


rule screen:
    """One row for each clip, and for each recording that gave none, with the reason."""
    input:
        recordings=lambda w: plan.listing("corpus"),
        decoded=[STATE / f"decoded/{DECODED_TO}/{shard}.csv" for shard in SHARDS],
        copies=[] if settings.split.separate == "clips" else rules.copies.output.copies,
        common=[] if settings.split.separate == "clips" else rules.copies.output.common,
        exclusions=lambda w: plan.listing("exclusions"),
    output:
        clips=STATE / "screened.csv",
    log:
        LOGS / "screen.log",
    priority: 4
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("screen"),
        version=6,
    shell:
        "{params.script} --recordings {input.recordings:q} --decoded {input.decoded:q}"
        " --copies {input.copies:q} --common {input.common:q} --exclusions {input.exclusions:q}"
        " --clips {output.clips:q} --log {log:q}"


rule split:
    """Equal classes, with no speaker, source, recording or copy on two sides."""
    input:
        screened=rules.screen.output.clips,
        traits=rules.copies.input.traits,
        clues=lambda w: plan.listing("clues"),
    output:
        clips=STATE / "split.csv",
        lists=[OUT / f"splits/{part}.csv" for part in ("train", "val", "test", "unused")],
        labels=OUT / "splits/labels.txt",
        summary=report(OUT / "splits/summary.json", category="Corpus"),
    log:
        LOGS / "split.log",
    benchmark:
        LOGS / "split.tsv"
    priority: 2
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("split"),
        version=6,
        split=as_json(settings.split),
        min_clips=as_json(settings.classes.min_clips),
        seed=settings.seed,
        max_rejected=settings.max_rejected,
    shell:
        "{params.script} --screened {input.screened:q} --traits {input.traits:q}"
        " --clues {input.clues:q}"
        " --split {params.split:q} --min-clips {params.min_clips:q} --seed {params.seed:q}"
        " --max-rejected {params.max_rejected:q} --clips {output.clips:q} --lists {output.lists:q}"
        " --labels {output.labels:q} --summary {output.summary:q} --log {log:q}"


rule clip_table:
    """No other rule reads this, so editing a column of the user's own retrains nothing."""
    input:
        clips=rules.split.output.clips,
        columns=lambda w: plan.listing("columns"),
    output:
        table=OUT / "clips.csv",
    log:
        LOGS / "clip_table.log",
    priority: 2
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("clip_table"),
        version=1,
    shell:
        "{params.script} --clips {input.clips:q} --columns {input.columns:q}"
        " --table {output.table:q} --log {log:q}"


rule audit:
    """What each class is made of, and how far the channel alone tells classes apart."""
    input:
        screened=rules.screen.output.clips,
        clips=rules.split.output.clips,
        traits=rules.copies.input.traits,
    output:
        summary=OUT / "audit.json",
        table=report(OUT / "audit.csv", category="Corpus"),
    log:
        LOGS / "audit.log",
    priority: 2
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("audit"),
        version=3,
    shell:
        "{params.script} --screened {input.screened:q} --clips {input.clips:q}"
        " --traits {input.traits:q} --summary {output.summary:q} --table {output.table:q} --log {log:q}"
