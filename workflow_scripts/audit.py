"""Says what each class is made of, and whether something other than language tells them apart."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.audit import audit
from speechmill.corpus.clips import Clip
from speechmill.files import read_rows, write_csv, write_json


def main(clips: Path, summary: Output, table: Output) -> None:
    write_json(summary, result := audit(read_rows(clips, Clip)))
    classes = result["classes"]
    write_csv(table, list(classes[0]) if classes else ["label"], map(dict.values, classes))


if __name__ == "__main__":
    run(main)
