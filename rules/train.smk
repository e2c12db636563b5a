# Training the language models.


rule train_model:
    """Resumes from a checkpoint of the same settings and data. Test clips have no say."""
    input:
        clips=rules.split.output.clips,
        labels=rules.split.output.labels,
        stores=model_stores,
        sounds=model_sounds,
        start=starting_point,
        encoder=pretrained_encoder,
    output:
        model=OUT / "models" / LANGUAGE_MODEL / "model.pt",
        history=OUT / "models" / LANGUAGE_MODEL / "history.csv",
        provenance=OUT / "models" / LANGUAGE_MODEL / "provenance.json",
    log:
        LOGS / "train/{name}.log",
    benchmark:
        LOGS / "train/{name}.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(lambda w: settings.models[w.name].cost(CLIPS)),
    params:
        script=script("train_model", gpus="many"),
        version=lambda w: settings.models[w.name].version,
        network=as_json(lambda w: settings.models[w.name]),
        frontend=as_json(lambda w: settings.frontend(w.name)),
        split=as_json({"split": settings.split, "seed": settings.seed}),
        code=lambda w: settings.models[w.name].code,
        compute=compute,
        checkpoints=checkpoints,
    shell:
        "{params.script} --clips {input.clips:q} --labels {input.labels:q}"
        " --stores {input.stores:q} --sounds {input.sounds:q} --start {input.start:q}"
        " --encoder {input.encoder:q}"
        " --name {wildcards.name:q} --network {params.network:q} --frontend {params.frontend:q}"
        " --split {params.split:q} --compute {params.compute:q} --checkpoints {params.checkpoints:q}"
        " --provenance {output.provenance:q}"
        " --model {output.model:q} --history {output.history:q} --threads {threads} --log {log:q}"


rule curves:
    """Loss and accuracy over a model's training."""
    input:
        history=OUT / "models/{name}/history.csv",
    output:
        plot=report(OUT / "models" / MODEL / "curves.png", category="Training"),
    log:
        LOGS / "curves/{name}.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("curves"),
        version=1,
    shell:
        "{params.script} --history {input.history:q} --name {wildcards.name:q}"
        " --plot {output.plot:q} --log {log:q}"
