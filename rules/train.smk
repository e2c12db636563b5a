# Training the language models.


rule train_model:
    """Resumes from a checkpoint made with the same settings and data."""
    input:
        orders=orders("train.{name}"),
        split=rules.split.output,
        stores=stores,
        start=starting_model,
    output:
        model=layout.model("{name}"),
        history=layout.history("{name}"),
    log:
        layout.log("train", "{name}"),
    wildcard_constraints:
        name=LANGUAGE_MODEL,
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs("train"),
    params:
        script=script("train"),
        gpus=gpus,
    shell:
        "{params.script} --gpus {params.gpus} --threads {threads} --log {log:q} {input.orders:q}"


rule curves:
    """Loss and accuracy over a model's training."""
    input:
        orders=orders("curves"),
        history=layout.history("{name}"),
    output:
        plot=report(layout.curves("{name}"), category="Training", subcategory="{name}"),
    log:
        layout.log("curves", "{name}"),
    localrule: True
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        **needs("small"),
    params:
        script=script("curves"),
    shell:
        "{params.script} --threads {threads} --log {log:q} {input.orders:q}"
