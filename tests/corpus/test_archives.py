"""Archives that are damaged, hostile or large."""

import gzip
import io
import sys
import tarfile
from pathlib import Path

import pytest
from archives import Decoded, arrow_of, parquet_of, sound, tar_of, wav, zip_of
from helpers import ffmpeg, manifest, needs, write
from hypothesis import given, settings
from hypothesis import strategies as st

from speechmill.corpus.unopened import NOT_OPENED, NOT_UNPACKED
from speechmill.runtime.errors import SpeechmillError

FILES = {f"{n}.wav": wav(n) for n in range(6)}


def as_parquet(files, rows=2):
    audio = [{"bytes": data, "path": name} for name, data in files.items()]
    options = {"row_group_size": rows, "write_page_checksum": True}
    return parquet_of(options, audio=audio, language=["de"] * len(files))


PACKERS = {
    "tar": tar_of,
    "tar.gz": lambda files: tar_of(files, "gz"),
    "zip": zip_of,
    "parquet": as_parquet,
}
PACKED = {ending: pack(FILES) for ending, pack in PACKERS.items()}


def beside_a_good_one(folder, ending, data):
    good = PACKERS[ending]({"good.wav": wav(9)})
    root = write(folder / "c", {f"de-0000.{ending}": good, f"de-0001.{ending}": data})
    return Decoded(root, folder / "memory", max_rejected=1)


@pytest.mark.parametrize("ending", PACKERS)
@settings(max_examples=12)
@given(st.floats(0, 0.95), st.booleans())
def test_a_damaged_archive_is_rejected_by_name_and_the_rest_is_used(
    tmp_path_factory, ending, share, cut
):
    data = PACKED[ending]
    at = int(share * len(data))
    # A plain tar has no checksum for its members, so its damage is put into a header.
    at = data.rfind(b"ustar", 0, at + 300) if ending == "tar" and not cut else at
    damaged = data[:at] if cut else data[:at] + b"\x55" * 300 + data[at + 300 :]
    found = beside_a_good_one(tmp_path_factory.mktemp("damaged"), ending, damaged)
    assert found.holds("good", sound(9))
    assert found.rejected and all(file.startswith(f"de-0001.{ending}") for file in found.rejected)
    assert all(found.holds(name, sound(int(name))) for name in found.clips if name != "good")


@pytest.mark.parametrize("ending", PACKERS)
def test_a_broken_archive_counts_as_the_recordings_that_it_should_hold(tmp_path, ending):
    archives = {
        f"de-{at:04}.{ending}": PACKERS[ending]({f"{at}_{n}.wav": wav(n) for n in range(20)})
        for at in range(2)
    }
    root = write(tmp_path / "c", archives | {f"de-0002.{ending}": PACKED[ending][:300]})
    with pytest.raises(SpeechmillError, match=r"about 20 of 60 .* lost in .*de-0002.*max_rejected"):
        Decoded(root, tmp_path / "memory")
    assert len(Decoded(root, tmp_path / "memory", max_rejected=0.4).clips) == 40


def test_a_corpus_that_is_one_truncated_archive_is_not_taken_for_whole(tmp_path):
    whole = tar_of({f"{n}.wav": wav(n) for n in range(40)})
    root = write(tmp_path / "c", {"de.tar": whole[: len(whole) // 2]})
    with pytest.raises(SpeechmillError, match=r"lost in .*de\.tar \(damaged: it is cut short"):
        Decoded(root, tmp_path / "memory")


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "zip"])
@pytest.mark.parametrize("name", ["de-0002", "more"])
def test_what_was_not_unpacked_beside_loose_recordings_is_counted(tmp_path, ending, name):
    files = {f"de/{file}": data for file, data in FILES.items()}
    files[f"de-0001.{ending}"] = PACKED[ending]
    files[f"{name}.{ending}"] = PACKERS[ending]({"0.wav": wav(7, 2), "new.wav": wav(8)})
    found = Decoded(write(tmp_path / "c", files), tmp_path / "memory")
    unused = {row.file: row.reason for row in found.rows if row.split == "unused"}
    assert unused == {f"{name}.{ending}/{file}": NOT_UNPACKED for file in ("0.wav", "new.wav")}
    assert len(found.clips) == 6


def test_an_archive_that_is_too_large_to_look_into_is_one_unused_input(tmp_path, monkeypatch):
    monkeypatch.setattr("speechmill.corpus.unopened.LARGEST", 100)
    found = manifest(write(tmp_path, {"de/a.wav": wav(0), "de.tar": PACKED["tar"]}))
    assert [(row.file, row.unused) for row in found] == [("de/a.wav", ""), ("de.tar", NOT_OPENED)]


def test_a_damaged_row_or_sample_is_rejected_alone(tmp_path):
    found = beside_a_good_one(
        tmp_path, "parquet", as_parquet(FILES | {"1.wav": None, "2.wav": b"x"})
    )
    assert {file[-5:]: why.split(":")[0] for file, why in found.rejected.items()} == {
        "1.wav": "empty",
        "2.wav": "undecodable",
    }
    assert len(found.clips) == 5
    samples = FILES | {f"{n}.json": '{"lang": "de"}' if n else '{"la' for n in range(6)}
    found = Decoded(write(tmp_path / "w", {"train.tar": tar_of(samples)}), tmp_path / "memory")
    assert found.rejected == {"train.tar/0.wav": "damaged: 0.json is not JSON"}


@pytest.mark.parametrize("ending", ["tar", "zip"])
def test_a_members_path_leads_nowhere(tmp_path, ending):
    files = {"../../up.wav": wav(0), f"{tmp_path}/absolute.wav": wav(1)}
    found = beside_a_good_one(tmp_path, ending, PACKERS[ending](files))
    assert list(found.rejected.values()) == ["unsafe: its path leads out of the archive"]
    assert set(found.clips) == {"good", "absolute"} and not list(tmp_path.parent.rglob("up.wav"))


@pytest.mark.parametrize("ending", ["tar.gz", "zip", "parquet"])
def test_a_bomb_is_refused_quickly(tmp_path, ending):
    zeros = bytes(20 << 20)
    if ending == "tar.gz":  # 20 GB, from one compressed member repeated
        bomb = gzip.compress(tar_of({"a.wav": zeros})) * 1000
    else:
        files = {f"{n}.wav": zeros for n in range(8)}
        audio = [{"bytes": zeros}] * 8
        bomb = (
            zip_of(files) if ending == "zip" else parquet_of({"compression": "zstd"}, audio=audio)
        )
    before = bytes_read()
    found = beside_a_good_one(tmp_path, ending, bomb)
    assert ending != "tar.gz" or bytes_read() - before < 0.75 * len(bomb)
    assert found.rejected[f"de-0001.{ending}"].startswith("decompression bomb")
    assert list(found.clips) == ["good"]


def test_a_gzipped_manifest_cannot_be_a_bomb(tmp_path):
    bomb = gzip.compress(b'{"audio_filepath": "a.wav"}') + gzip.compress(b" " * (20 << 20)) * 1000
    with pytest.raises(SpeechmillError, match=r"train\.json\.gz: decompression bomb"):
        manifest(write(tmp_path, {"a.wav": "", "train.json.gz": bomb}))


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.parametrize("ending", PACKERS)
def test_all_shards_together_read_an_archive_about_once(tmp_path, ending):
    archives = {
        f"de-{at:04}.{ending}": PACKERS[ending]({f"{at}_{n}.wav": wav(n) for n in range(40)})
        for at in range(4)
    }
    root, marks = write(tmp_path / "c", archives), []
    Decoded(root, tmp_path / "memory", shards=4)
    marks.append(bytes_read())
    found = Decoded(root, tmp_path / "memory", shards=4, between=lambda: marks.append(bytes_read()))
    size = sum(map(len, archives.values()))
    assert marks[1] - marks[0] < 0.1 * size and bytes_read() - marks[1] < 1.4 * size
    assert len(found.clips) == 160 and all(20 <= len(shard) <= 60 for shard in found.shards)


@pytest.mark.parametrize("ending", PACKERS)
def test_an_archive_that_changes_during_the_run_gives_no_wrong_clip(tmp_path, ending):
    root = write(tmp_path / "c", {f"de.{ending}": PACKED[ending]})
    other = {f"de.{ending}": PACKERS[ending](FILES | {"3.wav": wav(7)})}
    found = Decoded(root, tmp_path / "memory", between=lambda: write(root, other))
    assert found.rejected[f"de.{ending}/3.wav"].startswith("changed")
    assert Decoded(root, tmp_path / "memory").holds("3", sound(7))


@needs("ffmpeg")
def test_members_decode_as_loose_files_do(tmp_path):
    source = write(tmp_path, {"source.wav": wav(0, 2)}) / "source.wav"
    (loose := tmp_path / "loose/de").mkdir(parents=True)
    for ending in ("mp3", "m4a", "opus", "flac"):
        ffmpeg("-i", source, loose / f"{ending}.{ending}")
    write(loose, {"joined.wav": wav(1) + wav(2)})
    packed = {"de.tar": tar_of({path.name: path.read_bytes() for path in loose.iterdir()})}
    files = Decoded(loose.parent, tmp_path / "memory")
    members = Decoded(write(tmp_path / "packed", packed), tmp_path / "memory")
    assert len(files.samples) == 5 and all(members.holds(*clip) for clip in files.samples.items())


@pytest.mark.parametrize("compression", ["", "gz"])
@pytest.mark.parametrize("kind", [tarfile.LNKTYPE, tarfile.SYMTYPE])
@pytest.mark.parametrize("target", ["de/a.wav", ".store/a.wav", "blobs/1f3a"])
def test_a_link_within_a_tar_is_read_as_its_target(tmp_path, compression, kind, target):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as tar:
        for name, data in {target: wav(0), "en/c.wav": wav(1)}.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(entry, io.BytesIO(data))
        link = tarfile.TarInfo("de/b.wav")
        link.type, link.linkname = kind, target if kind == tarfile.LNKTYPE else f"../{target}"
        tar.addfile(link)
    found = Decoded(write(tmp_path / "c", {"corpus.tar": packed.getvalue()}), tmp_path / "memory")
    assert found.holds("b", sound(0)) and found.holds("c", sound(1)) and not found.rejected


@pytest.mark.parametrize(("stored", "label"), [("Võro".encode(), "Võro"), (b"Fr\x87is", "Frçis")])
def test_a_zips_names_are_utf8_if_they_can_be_even_without_the_flag(tmp_path, stored, label):
    packed = zip_of({"XXXXX/a.wav": "", "de/b.wav": ""}).replace(b"XXXXX", stored)
    assert {row.label for row in manifest(write(tmp_path, {"corpus.zip": packed}))} == {label, "de"}


def test_a_list_in_an_archive_is_kept_and_comes_back_if_its_copy_is_lost(tmp_path):
    table = "file_name,label,text\n" + f"a.wav,de,{'word ' * 300_000}\n"
    root = write(
        tmp_path / "c", {"x.tar.gz": tar_of({"metadata.csv": table, "a.wav": wav(0)}, "gz")}
    )
    assert Decoded(root, tmp_path / "memory").facts() == {"a": ("de", "", "")}
    [copy] = (tmp_path / "memory/sources").glob("*/*")
    copy.unlink()
    assert Decoded(root, tmp_path / "memory").facts() == {"a": ("de", "", "")}


@pytest.mark.parametrize("ending", ["arrow", "ark"])
def test_an_arrow_or_ark_file_that_is_cut_short_is_rejected_by_name(tmp_path, ending):
    files = {"x.arrow": arrow_of(audio=[{"bytes": wav(0)}], lang=["de"])[:-5000]}
    files["y.arrow"] = arrow_of(audio=[{"bytes": wav(1), "path": "u.wav"}], lang=["de"])
    if ending == "ark":
        scp = f"u x.ark:2\nv x.ark:{len(wav(1)) + 4}"
        ark = b"u " + wav(1) + b"v " + wav(0)[:-5000]
        files = {"x.ark": ark, "wav.scp": scp, "utt2lang": "u de\nv de"}
    found = Decoded(write(tmp_path / "c", files), tmp_path / "memory", max_rejected=1)
    assert list(found.clips) == ["u"] and "cut short" in found.rejected[f"x.{ending}"]


def test_parquet_without_its_extra_says_so(tmp_path, monkeypatch):
    write(tmp_path, {"train.parquet": PACKED["parquet"]})
    monkeypatch.delitem(sys.modules, "speechmill.corpus.archives.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SpeechmillError, match="needs pyarrow; install the `parquet` extra"):
        manifest(tmp_path)
