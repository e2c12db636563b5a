"""The noisy and clean recordings of an enhancement corpus, matched up."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.folder import Folder, is_audio, stem
from speechmill.corpus.names import unique_names
from speechmill.corpus.recording import Pair
from speechmill.corpus.text import AUDIO_NAME, numbered_lines, read_text
from speechmill.errors import SpeechmillError, first_few
from speechmill.settings import EnhancementSettings


def read_pairs(
    settings: EnhancementSettings, output: str = ""
) -> tuple[list[Pair], dict[str, str]]:
    """Every pair in name order, and the folders that their files are relative to."""
    pairs: list[Pair] = []
    roots: dict[str, str] = {}
    for source, prefix in (("train", ""), ("test", "test_")):
        clean, noisy, table = (
            getattr(settings, prefix + key) for key in ("clean", "noisy", "pairs")
        )
        if settings.root and not (clean or noisy or table):
            clean, noisy = (_voicebank(settings.root, side, source) for side in ("clean", "noisy"))
        if table and (clean or noisy):
            raise SpeechmillError(f"enhancement.{prefix}pairs: give a list or folders, not both")
        if table:
            clean = noisy = os.path.dirname(table)
            pairs += _from_list(Path(table), source)
        elif clean and noisy:
            pairs += _from_folders(Folder(clean, skip=output), Folder(noisy, skip=output), source)
        elif clean and settings.noise:
            files = Folder(clean, skip=output).audio
            pairs += [Pair(file, "", source, _speaker(file)) for file in files]
        elif clean or noisy:
            raise SpeechmillError(
                f"enhancement: {clean or noisy} has no partner; set {prefix}clean with "
                f"{prefix}noisy, or with a folder of noise"
            )
        roots |= {f"{source}_clean": clean or "", f"{source}_noisy": noisy or ""}
    if not pairs:
        raise SpeechmillError(
            "enhancement: found no recordings; `root` should hold folders such as "
            "clean_trainset_28spk_wav and noisy_testset_wav, or set clean and noisy"
        )
    speakers = {pair.speaker for pair in pairs}
    for key in ("test_speakers", "val_speakers"):
        if unknown := sorted(set(getattr(settings, key)) - speakers):
            known = first_few(sorted(speakers))
            raise SpeechmillError(f"enhancement.{key}: no speaker {unknown[0]} among {known}")
    pairs = list(dict.fromkeys(pairs))
    names = unique_names([stem(pair.noisy or pair.clean) for pair in pairs], (p[:3] for p in pairs))
    named = (
        pair._replace(
            name=name, test=pair.source == "test" or pair.speaker in settings.test_speakers
        )
        for pair, name in zip(pairs, names, strict=True)
    )
    return sorted(named, key=lambda pair: pair.name), roots


def _voicebank(root: str, side: str, source: str) -> str | None:
    """The official folder for one side of one set. Of the two training sets, the 28-speaker one."""
    names = sorted(name for name in os.listdir(root) if name.lower().startswith(f"{side}_{source}"))
    return next((path for name in names if os.path.isdir(path := os.path.join(root, name))), None)


def _speaker(file: str) -> str:
    """The top subfolder, or else what stands before the first `_` or `-` of the name."""
    if "/" in file:
        return file.partition("/")[0]
    first, *rest = re.split("[_-]", stem(file), maxsplit=1)
    return first if rest else ""


def _from_folders(clean: Folder, noisy: Folder, source: str) -> Iterator[Pair]:
    if clean.root == noisy.root:
        raise SpeechmillError(f"enhancement: {clean.root} is given as both clean and noisy")
    sides: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, folder in enumerate((clean, noisy)):
        for file in folder.audio:
            sides[file.rpartition(".")[0].casefold()][side].append(file)
    for cleans, noisies in sides.values():
        if len(cleans) == len(noisies) == 1:
            yield Pair(cleans[0], noisies[0], source, _speaker(cleans[0]))
            continue
        missing = (
            "several files" if cleans and noisies else f"no {'noisy' if cleans else 'clean'} file"
        )
        reason = f"unpaired: {missing} of this name"
        yield from (Pair(file, "", source, rejected=reason) for file in cleans)
        yield from (Pair("", file, source, rejected=reason) for file in noisies)


def _from_list(path: Path, source: str) -> Iterator[Pair]:
    """Lines of `noisy clean [seconds]`. The length is measured, so the seconds are not read."""
    started = False
    for number, line in numbered_lines(read_text(path)):
        if not line.strip(" \t,;") or not (started := started or bool(AUDIO_NAME.search(line))):
            continue  # an empty row, a title or a header
        words = shlex.shlex(line.replace("\\", "/"), posix=True)
        words.whitespace_split, words.commenters, words.quotes = True, "", '"'
        words.whitespace = next(
            (mark for mark in "\t;," if re.search(rf"\.\w+\W*{mark}", line)), " "
        )
        try:
            files = [word.strip() for word in words if is_audio(word.strip())]
        except ValueError:
            files = []
        if len(files) != 2:
            raise SpeechmillError(f"{path}, line {number}: expected a noisy file and a clean file")
        noisy, clean = (
            file
            if (path.parent / file).exists() or not os.path.exists(file)
            else os.path.abspath(file)
            for file in files
        )
        yield Pair(clean, noisy, source, _speaker(os.path.basename(clean)))
    if not started:
        raise SpeechmillError(f"{path} names no audio files")
