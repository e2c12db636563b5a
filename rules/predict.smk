# Predictions and their scores.


rule predict_clips:
    """One model's probabilities and top three, for validation and test clips."""
    input:
        orders=orders("predict"),
        model=layout.model("{name}"),
        split=rules.split.output,
        stores=stores,
    output:
        tables=[layout.predictions("{name}", part) for part in SCORED_PARTS],
        probabilities=[layout.probabilities("{name}", part) for part in SCORED_PARTS],
    log:
        layout.log("predict", "{name}"),
    wildcard_constraints:
        name=LANGUAGE_MODEL,
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs("predict"),
    params:
        script=script("predict"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule ensemble:
    """The mean of the trained models."""
    input:
        orders=orders("ensemble"),
        members=[layout.probabilities(name, part) for name in plan.models for part in SCORED_PARTS],
    output:
        tables=[layout.predictions(ENSEMBLE, part) for part in SCORED_PARTS],
        probabilities=[layout.probabilities(ENSEMBLE, part) for part in SCORED_PARTS],
    log:
        layout.log("ensemble"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("small"),
    params:
        script=script("ensemble"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"


rule evaluate:
    """Accuracy, the contest's score, Cavg, EER and the confusion matrix."""
    input:
        orders=orders("evaluate"),
        probabilities=rules.predict_clips.output.probabilities,
    output:
        metrics=report(layout.metrics("{name}"), category="Scores", subcategory="{name}"),
    log:
        layout.log("evaluate", "{name}"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("small"),
    params:
        script=script("evaluate"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
