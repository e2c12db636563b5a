"""The headings that a table's columns usually have. Each list goes from the likeliest down."""

ID_HEADINGS = ["uttid", "utterance", "segmentid", "name", "id"]
HEADINGS = {  # without case, spaces or punctuation
    "file": "path filepath audiopath audiofilepath wavpath samplefilename filename file audiofile "
    "audiofilename wavfilename wavfile fname audio wav clip recording sample".split()
    + ID_HEADINGS,
    "label": "language label lang class locale languagename languagecode languageid langid "
    "dialect category target".split(),
    "speaker": [
        f"{who}{how}"
        for who in "speaker spk spkr client talker participant reader narrator informant".split()
        for how in ("", "id", "name", "no", "nr", "num", "number", "code", "idx", "index")
    ],
    "split": "split set subset partition".split(),
}
TITLE_ROWS = 20  # a header stands within so many
