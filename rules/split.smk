# Accounting for every input, and the split. These are only lists.


rule rejected:
    """Its own job, and first, so that the list is there when too many rejects stop the run."""
    input:
        orders=orders("rejected", *plan.manifests),
        receipts=plan.receipts + plan.pair_receipts,
    output:
        table=layout.rejected,
    log:
        layout.log("rejected"),
    priority: 4
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("lists"),
    params:
        script=script("rejected"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule audit:
    """What each class is made of, and any shortcut to telling classes apart."""
    input:
        orders=orders("audit", "manifest"),
        receipts=plan.receipts,
    output:
        audit=layout.audit,
        table=report(layout.audit_table, category="Corpus"),
    log:
        layout.log("audit"),
    priority: 2
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("lists"),
    params:
        script=script("audit"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule split:
    """Equal classes, with no speaker, recording or duplicate on two sides."""
    input:
        orders=orders("split", "manifest"),
        receipts=plan.receipts,
    output:
        lists=[layout.split(part) for part in (*PARTS, "unused")],
        labels=layout.labels,
        summary=report(layout.split_summary, category="Corpus"),
    log:
        layout.log("split"),
    priority: 2
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("lists"),
    params:
        script=script("split"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
