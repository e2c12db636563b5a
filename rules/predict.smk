# Predictions and their scores.

SCORED_MODEL = f"{{name,{LANGUAGE_NAMES}|{ENSEMBLE}}}"


rule predict_clips:
    """One model's probabilities and top three, for validation and test clips."""
    input:
        model=rules.train_model.output.model,
        clips=rules.split.output.clips,
        stores=prediction_stores,
        sounds=model_sounds,
    output:
        tables=predictions(LANGUAGE_MODEL, ".csv"),
        probabilities=predictions(LANGUAGE_MODEL, ".npz"),
    log:
        LOGS / "predict/{name}.log",
    benchmark:
        LOGS / "predict/{name}.tsv"
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(lambda w: costs.testing(settings.models[w.name], settings.frontend(w.name), CLIPS)),
    params:
        script=script("predict_clips", gpus=1),
        version=3,
        network=lambda w: settings.models[w.name].network,
        compute=compute,
    shell:
        "{params.script} --model {input.model:q} --clips {input.clips:q} --stores {input.stores:q}"
        " --sounds {input.sounds:q} --network {params.network:q} --compute {params.compute:q}"
        " --tables {output.tables:q}"
        " --probabilities {output.probabilities:q} --threads {threads} --log {log:q}"


rule score_start:
    """What a model that carried on from a file has lost on that file's classes."""
    input:
        start=starting_point,
        model=rules.train_model.output.model,
        clips=rules.split.output.clips,
        columns=lambda w: plan.listing("columns"),
        sounds=model_sounds,
    output:
        summary=OUT / "models" / LANGUAGE_MODEL / "start.json",
    log:
        LOGS / "score_start/{name}.log",
    conda:
        "../envs/train.yaml"
    threads: MANY_THREADS
    resources:
        **needs(lambda w: costs.testing(settings.models[w.name], settings.frontend(w.name), CLIPS)),
    params:
        script=script("score_start", gpus=1),
        version=1,
        network=lambda w: settings.models[w.name].network,
        compute=compute,
    shell:
        "{params.script} --start {input.start:q} --model {input.model:q} --clips {input.clips:q}"
        " --columns {input.columns:q} --sounds {input.sounds:q} --network {params.network:q}"
        " --compute {params.compute:q} --summary {output.summary:q} --threads {threads}"
        " --log {log:q}"


rule ensemble:
    """The mean of the trained models."""
    input:
        val=expand(rules.predict_clips.output.probabilities[0], name=sorted(settings.trained)),
        test=expand(rules.predict_clips.output.probabilities[1], name=sorted(settings.trained)),
    output:
        tables=predictions(ENSEMBLE, ".csv"),
        probabilities=predictions(ENSEMBLE, ".npz"),
    log:
        LOGS / "ensemble.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("ensemble"),
        version=3,
    shell:
        "{params.script} --val {input.val:q} --test {input.test:q} --tables {output.tables:q}"
        " --probabilities {output.probabilities:q} --log {log:q}"


rule evaluate:
    """Accuracy and the other scores, also in harder conditions and by the user's own columns."""
    input:
        probabilities=predictions("{name}", ".npz"),
        columns=lambda w: plan.listing("columns"),
    output:
        metrics=report(OUT / "models" / SCORED_MODEL / "metrics.json", category="Scores"),
    log:
        LOGS / "evaluate/{name}.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("evaluate"),
        version=3,
    shell:
        "{params.script} --probabilities {input.probabilities:q} --columns {input.columns:q}"
        " --metrics {output.metrics:q} --log {log:q}"


rule compare:
    """All models side by side, as mean and deviation over those that differ only in their seed."""
    input:
        metrics=expand(rules.evaluate.output.metrics, name=settings.trained),
        probabilities=expand(rules.predict_clips.output.probabilities, name=settings.trained),
    output:
        table=report(OUT / "models/comparison.csv", category="Scores"),
    log:
        LOGS / "compare.log",
    localrule: True
    conda:
        "../envs/prepare.yaml"
    params:
        script=script("compare"),
        version=3,
        models=as_json({name: settings.models[name] for name in settings.trained}),
    shell:
        "{params.script} --metrics {input.metrics:q} --probabilities {input.probabilities:q}"
        " --models {params.models:q} --table {output.table:q} --log {log:q}"
