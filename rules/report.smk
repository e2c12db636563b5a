# Accounting for every input, and the page to send to a colleague.


rule rejected:
    """A job of its own, so that the list is there when too many rejects stop the split."""
    input:
        clips=rules.screen.output if SHARDS else [],
        utterances=rules.screen_pairs.output if PAIR_SHARDS else [],
    output:
        table=OUT / "rejected.csv",
    log:
        LOGS / "rejected.log",
    priority: 4
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("rejected"),
        version=1,
    shell:
        "{params.script} --clips {input.clips:q} --utterances {input.utterances:q}"
        " --table {output.table:q} --log {log:q}"


rule write_report:
    """Offline, in one file."""
    input:
        unpack(results_to_show),
        rejected=rules.rejected.output.table,
        corpus=(
            [rules.split.output.clips, rules.split.output.summary, rules.audit.output.summary]
            if SHARDS
            else []
        ),
        sounds=expand(rules.convert.output.wavs, shard=SHARDS) if PICTURES else stores(PLAYED_FROM),
        pairs=[rules.pair_table.output.table, rules.segments.output.summary] if PAIR_SHARDS else [],
        pair_stores=stores("pairs"),
    output:
        page=report(OUT / "report.html", category="Report"),
    log:
        LOGS / "report.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("write_report"),
        version=6,
        rate=int(PLAYED_FROM.removeprefix("waveform")) if not PICTURES else 0,
        enhancers=as_json({name: ENHANCERS[name] for name in TRAINED_ENHANCERS}),
        pictures=as_json(settings.shown_pictures),
        out_of_date=as_json(lambda w: shown_models()[1] + shown_versions()[1]),
        config=as_json(settings.in_use()),
        benchmarks=str(LOGS),
    shell:
        "{params.script} --rejected {input.rejected:q} --corpus {input.corpus:q}"
        " --sounds {input.sounds:q} --review {input.review:q} --metrics {input.metrics:q}"
        " --probabilities {input.probabilities:q} --curves {input.curves:q}"
        " --provenances {input.provenances:q}"
        " --pairs {input.pairs:q} --pair-stores {input.pair_stores:q} --means {input.means:q}"
        " --scores {input.scores:q} --gains {input.gains:q} --enhanced {input.enhanced:q}"
        " --enhancers {params.enhancers:q} --rate {params.rate:q}"
        " --pictures {params.pictures:q} --out-of-date {params.out_of_date:q}"
        " --config {params.config:q} --benchmarks {params.benchmarks:q} --page {output.page:q}"
        " --log {log:q}"
