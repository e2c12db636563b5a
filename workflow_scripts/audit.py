"""Says what each class is made of, and whether something other than language tells them apart."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Clip
from speechmill.prepare.traits import Timbres
from speechmill.runtime.files import read_rows, write_csv, write_json
from speechmill.split.audit import audit
from speechmill.split.leak import measure_channel, measure_voices


def main(screened: Path, clips: Path, traits: list[Path], summary: Output, table: Output) -> None:
    """Write the whole audit to `summary`, and a row for each class to `table`."""
    result = audit(read_rows(screened, Clip))
    rows = read_rows(clips, Clip)
    timbres = Timbres.read(traits)
    result["voices"] = measure_voices(rows, timbres)
    result["leak"] = measure_channel(rows, timbres)
    write_json(summary, result)
    classes = result["classes"]
    header = list(classes[0]) if classes else ["label"]
    write_csv(table, header, map(dict.values, classes))


if __name__ == "__main__":
    run(main)
