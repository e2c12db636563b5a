from browser import opened
from helpers import jobs_in, needs

DURATIONS = """Promise.all(
[...document.querySelectorAll('audio')].map(audio => new Promise(done => {
    audio.onloadedmetadata = audio.onerror = () => done(audio.duration);
    audio.load();
})))"""


@needs("chromium")
def test_the_page_loads_offline_without_errors(finished):
    path = finished.output / "report.html"
    with opened(path) as page:
        headings = page.evaluate("[...document.querySelectorAll('h2')].map(h => h.id)")
        assert " ".join(headings) == (
            "models mistakes enhancement training corpus audit pictures rejected resources config"
        )
        assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 100
        assert min(page.evaluate(DURATIONS)) > 1
        assert "undecodable" in page.evaluate("document.body.innerText")
        assert page.heard("Log.entryAdded") + page.heard("Runtime.exceptionThrown") == []
        urls = {event["request"]["url"] for event in page.heard("Network.requestWillBeSent")}
        assert {url for url in urls if not url.startswith("data:")} == {path.as_uri()}


def test_report_alone_trains_nothing_and_keeps_labels_as_text(project):
    project.with_corpus(3, labels=["<script>alert(1)</script>", "{{ 7 * 7 }}"])
    printed = project.configure(augment={"mode": "online"}, shards=1).run("report")
    assert not any(job.startswith("train") for job in jobs_in(printed))
    page = (project.output / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page and "{{ 7 * 7 }}" in page
    assert 'id="audit"' in page and 'id="models"' not in page


def test_what_a_run_did_not_use_is_left_out(project):
    project.with_corpus().configure(train=["tdnn"], shards=1).run("report")
    page = (project.output / "report.html").read_text()
    assert "crop_seconds" in page
    for unused in ("Spectrograms", "Rejected", "whisper", "enhancement:", "copies"):
        assert unused not in page


def test_snakemakes_own_report(finished, tmp_path):
    project = finished.copy_to(tmp_path / "copy")
    project.run("--report", "snakemake.html")
    page = (project.folder / "snakemake.html").read_text()
    assert "metrics.json" in page and "train_per_class" in page
