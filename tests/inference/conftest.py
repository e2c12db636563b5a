import pytest
from helpers import LABELS, VOICES, Project, save, spoken


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The file of a model that tells the two voices apart. It has not heard takes 6 and 7."""
    project = Project(tmp_path_factory.mktemp("voices"))
    for voice, label in zip(VOICES, LABELS, strict=True):
        for take in range(6):
            save(project.folder / f"audio/{label}/{voice}{take}.wav", spoken(voice, take, 4))
    tdnn = {"steps": 80, "batch_size": 8, "width": 16, "crop_seconds": 1}
    project.configure(corpus={"audio": "audio"}, audio={"clip_seconds": 4}, models={"tdnn": tdnn})
    project.configure(train=["tdnn"], shards=1).run("results/models/tdnn/model.pt")
    return project.output / "models/tdnn/model.pt"
