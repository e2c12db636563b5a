# The page to send to a colleague.


rule write_report:
    """Offline, in one file."""
    input:
        orders=orders("report"),
        results=report_inputs,
    output:
        page=report(layout.report, category="Report"),
    log:
        layout.log("report"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("small"),
    params:
        script=script("report"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
