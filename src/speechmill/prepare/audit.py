"""Writes the audit of the language corpus."""

from typing import Any

from speechmill.corpus.audit import audit
from speechmill.corpus.screen import read_receipts, screen
from speechmill.files import write_csv
from speechmill.job import Job


def write_audit(job: Job, *, manifest: list[Any], decoded_to: str, shards: int) -> None:
    receipts = read_receipts(job.layout, decoded_to, shards)
    result = audit(screen(manifest, receipts), receipts)
    job.publish_json(job.layout.audit, result)
    with job.publishing(job.layout.audit_table) as draft:
        write_csv(draft, list(result["classes"][0]), map(dict.values, result["classes"]))
