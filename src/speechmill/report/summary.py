"""The lines that a run ends with, for each kind of result."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

from speechmill.corpus.model_labels import CAVEAT
from speechmill.runtime.errors import first_few
from speechmill.split.notices import (
    CHANNEL_NOTICE,
    leak_notice,
    one_source_notice,
    set_aside_notice,
)

# The caveat that follows an accuracy, by how well the speakers are known.
SPEAKERS_ARE = {
    "named": "",
    "inferred": "; speakers only inferred",
    "unknown": "; speakers unknown",
}
HEADLINES = {
    "pesq": "PESQ (wide band)",
    "stoi": "STOI",
    "si_sdr": "SI-SDR",
    "dnsmos_ovrl": "DNSMOS",
}


def audit_lines(audit: dict[str, Any]) -> Iterator[str]:
    """Yield the leak meter's readings, and the shortcuts that could give a class away."""
    for side, reading in audit["voices"].items():
        if reading["high"]:
            yield f"  LEAK       {leak_notice(side, reading['matched'])}"
        else:
            yield (
                f"  voices     {reading['matched']:.0%} of {side} clips sound like one in "
                f"training; strangers may reach {reading['limit']:.0%}"
            )
    if channel := audit["leak"]:
        yield (
            f"  channel    alone gets {channel['accuracy']:.1%} on validation; "
            f"chance is {channel['chance']:.1%}"
        )
        if channel["high"]:
            yield f"  SHORTCUT   {CHANNEL_NOTICE}"
    for shortcut in audit["shortcuts"]:
        yield f"  SHORTCUT   classes differ in more than language: {shortcut}"


def split_lines(split: dict[str, Any]) -> Iterator[str]:
    """Yield what became of the inputs, and each way in which the split fell short."""
    yield "  inputs     {inputs} = {used} used + {unused} unused + {rejected} rejected".format(
        **split
    )
    clips = "{train} train, {val} val, {test} test".format(**split["clips"])
    yield f"  clips      {clips}, in {split['classes']} classes"
    for reason, count in split["unused_because"].items():
        yield f"  unused     {count}: {reason}"
    if voices := split["named_voices"]:
        yield "  speakers   {speakers}, since {part} goes with the voice".format(**voices)
        for side, count in voices["shared"].items():
            if count:
                yield f"  SHARED     {count} {side} clips have a speaker who is also in training"
    if split["set_aside"]:
        yield f"  SET ASIDE  {set_aside_notice(split['set_aside'])}"
    if labels := first_few(split["one_source"]):
        yield f"  ONE SOURCE {one_source_notice(labels)}"
    if untested := first_few(split["untested"]):
        yield f"  NO TEST    too few clips or speakers to hold a test set out of {untested}"
    if topped_up := first_few(split["topped_up"]):
        yield f"  topped up  validation from training, as the corpus has too little in {topped_up}"
    if unknown := first_few(split["unknown_test_labels"]):
        yield f"  NOT SCORED test clips labelled {unknown}, as no training clip is"
    if split["emptied_classes"]:
        yield f"  LEFT OUT   every recording was rejected in {first_few(split['emptied_classes'])}"


def review_lines(review: dict[str, Any]) -> Iterator[str]:
    """Yield a line that counts the suspect clips with each problem."""
    found = ", ".join(f"{count} {problem}" for problem, count in review["suspects"].items())
    yield f"  review     {found}, among {review['clips']} clips; report.html plays them"


def score_lines(scores: dict[str, Any], title: str) -> Iterator[str]:
    """Yield a model's accuracy on one side: overall, by condition, and on unseen languages."""
    if "accuracy" in scores:
        yield (
            f"  {title} accuracy {_with_interval(scores)}, mean over classes "
            f"{scores['class_mean']:.1%}{SPEAKERS_ARE[scores['speakers_are']]}"
        )
    if count := scores.get("model_labelled"):
        yield f"  {title} {count} of {scores['clips']} clips are {CAVEAT}"
    if conditions := scores.get("conditions"):
        shown = (f"{name} {score['accuracy']:.0%}" for name, score in conditions.items())
        yield f"  {title} on {conditions['whole']['clips']} clips: {', '.join(shown)}"
    if open_set := scores.get("open_set"):
        yield (
            f"  {title} {open_set['unseen_declined']:.1%} of {open_set['unseen_clips']} clips in "
            "other languages are called unknown"
        )


def never_recognised_lines(scores: dict[str, Any], title: str) -> Iterator[str]:
    """Yield a line that names the classes which a model never gets right, if there are any."""
    if labels := first_few(scores.get("never_recognised", [])):
        yield f"  {title} never recognises {labels}"


def column_lines(scores: dict[str, Any], title: str) -> Iterator[str]:
    """Yield a line for each column that the scores are broken down by, with its accuracies."""
    for name, values in scores.get("columns", {}).items():
        shown = (f"{value} {score['accuracy']:.0%}" for value, score in values.items())
        yield f"  {title} by {name}: {first_few(shown, 8)}"


def _with_interval(scores: dict[str, Any]) -> str:
    low, high = scores["accuracy_interval"]
    return f"{scores['accuracy']:6.1%} (95% interval {low:.0%} to {high:.0%})"


def model_lines(metrics: dict[str, Any], name: str) -> Iterator[str]:
    """Yield a model's test and validation scores, and a warning if it is near chance."""
    leading = "test" if "accuracy" in metrics["test"] else "val"
    for part in ("test", "val"):
        title = f"{name:<10} {part:<4}"
        yield from score_lines(metrics[part], title)
        if part == leading:
            yield from never_recognised_lines(metrics[part], title)
    if metrics["val"]["near_chance"]:
        yield (
            f"  {name:<10} is near chance, as far as {metrics['val']['clips']} validation clips "
            "can tell; try more steps, another learning_rate, more speakers, or whisper"
        )


def start_lines(start: dict[str, Any], name: str) -> Iterator[str]:
    """Yield what a model that carried on from a file has gained, and what that has cost."""
    title = f"  {name:<10}"
    added = f", and adds {first_few(start['added'])}" if start["added"] else ""
    yield f"{title} carries on from {start['file']}{added}"
    if dropped := first_few(start["dropped"]):
        yield f"{title} NO LONGER KNOWS {dropped}; to keep a class, the corpus needs clips of it"
    for cost in start["old_classes"]:
        yield f"{title} old classes: {change_line(cost)}"
    if not start["old_classes"]:
        yield f"{title} no held-out clip of its old classes is at hand, so the cost is not known"
    if start["trained_on"]:
        yield (
            f"  LEAK       {start['trained_on']} held-out clips trained the model that {name} "
            "started from, so its scores flatter it; keep each old clip on its old side"
        )


def change_line(change: dict[str, Any]) -> str:
    """Return how the accuracy on some held-out clips has changed, from one model to another."""
    caveat = f"; they are {CAVEAT}" if change["model_labelled"] else ""
    return (
        f"accuracy {change['before']:.1%} before and {change['after']:.1%} after, on "
        f"{change['clips']} {change['split']} clips of {change['of']}{caveat}"
    )


def pair_lines(summary: dict[str, Any]) -> Iterator[str]:
    """Yield what became of the enhancement branch's pairs, and how many segments they gave."""
    parts = " + ".join(f"{count} {part}" for part, count in summary["pairs"].items())
    yield f"  pairs      {summary['inputs']} = {parts} + {summary['rejected']} rejected"
    if summary["rejected_noises"]:
        yield f"  noises     {summary['rejected_noises']} rejected"
    yield "  segments   {segments}, with {left_out} short utterances left out".format(**summary)
    yield from (f"  pairs      {note}" for note in summary["notes"])


def quality_lines(means: dict[str, Any], version: str) -> Iterator[str]:
    """Yield the mean quality of one version of the speech, such as noisy or enhanced."""
    unscored = f"  ({means['unscored']['pesq']} without PESQ)" if means["unscored"]["pesq"] else ""
    has_original = means["stoi"] is not None or means["si_sdr"] is not None
    yield f"  {version:<10} {means['split']:<4} {_shown(means)}{unscored if has_original else ''}"
    if means["pesq"] is None and not find_spec("pesq"):
        yield f"  {version:<10} PESQ, CSIG, CBAK, COVL and DNSMOS need the `score` extra"


def gain_lines(gain: dict[str, Any], title: str) -> Iterator[str]:
    """Yield what enhancement has gained, with 95 % intervals."""
    shown = []
    for key, name in HEADLINES.items():
        if gain[key] is not None:
            interval = gain["intervals"][key]
            within = " ({:+.2f} to {:+.2f})".format(*interval) if interval else ""
            shown.append(f"{name} {gain[key]:+.3f}{within}")
    yield f"  {title:<10} gain {'  '.join(shown)}"


def enhancer_lines(metrics: dict[str, Any], name: str) -> Iterator[str]:
    """Yield what an enhancement model gains on noisy speech, and what it does to clean speech."""
    [scores] = metrics.values()
    yield from gain_lines(scores["gain"], name)
    clean = scores["clean_input"]
    level = "silent" if clean["level_db"] is None else f"level {clean['level_db']:+.1f} dB"
    yield f"  {name:<10} on {clean['files']} clean files: {_shown(clean)}  {level}"


def _shown(means: dict[str, Any]) -> str:
    known = {name: means[key] for key, name in HEADLINES.items() if means[key] is not None}
    return "  ".join(f"{name} {value:.3f}" for name, value in known.items())


# For each rule: which of its outputs to read, and the function that yields the lines about it.
# That function takes the output's JSON, and then the job's wildcards.
SUMMARIES: dict[str, tuple[str, Callable[..., Iterator[str]]]] = {
    "split": ("summary", split_lines),
    "audit": ("summary", audit_lines),
    "review_clips": ("summary", review_lines),
    "evaluate": ("metrics", model_lines),
    "score_start": ("summary", start_lines),
    "segments": ("summary", pair_lines),
    "average_quality": ("means", quality_lines),
    "evaluate_enhancer": ("metrics", enhancer_lines),
}
