# speechmill: from speech recordings to training-ready data and trained models.


include: "rules/common.smk"
include: "rules/targets.smk"
include: "rules/convert.smk"
include: "rules/split.smk"
include: "rules/pictures.smk"
include: "rules/export.smk"
include: "rules/embed.smk"
include: "rules/review.smk"
include: "rules/train.smk"
include: "rules/predict.smk"
include: "rules/enhance.smk"
include: "rules/quality.smk"
include: "rules/report.smk"


rule all:
    """Everything that is configured, but for `export` and `review`. It is the default target."""
    input:
        target(prepared, predicted, enhanced, reported),
    localrule: True


rule prepare:
    """Decode, split, audit, and store what the chosen models need."""
    input:
        target(prepared),
    localrule: True


rule export:
    """The data for other trainers, in the formats that the setting `export` lists."""
    input:
        target(exported),
    localrule: True


rule review:
    """The clips that are likely mislabelled, not speech, or duplicates, and a report that plays them."""
    input:
        target(reviewed),
    localrule: True


rule train:
    """The language models, with their curves and scores."""
    input:
        target(trained),
    localrule: True


rule predict:
    """The top three languages of each validation and test clip, also from the ensemble."""
    input:
        target(predicted),
    localrule: True


rule enhance:
    """The enhancement models, their enhanced test sets, and scores beside the noisy ones."""
    input:
        target(enhanced),
    localrule: True


rule report:
    """One page about whichever parts have been run."""
    input:
        target(reported),
    localrule: True


onstart:
    start_run()


onsuccess:
    console.summarise(engine)


onerror:
    console.show_failures(engine)
