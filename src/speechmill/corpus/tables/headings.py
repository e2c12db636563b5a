"""The headings that a table's columns usually have. Each list goes from the likeliest down."""

ID_HEADINGS = ["uttid", "utterance", "segmentid", "name", "id"]
HEADINGS = {  # for each role that a column can have; without case, spaces or punctuation
    "file": "path filepath audiopath audiofilepath wavpath samplefilename filename file audiofile "
    "audiofilename wavfilename wavfile fname audio wav clip recording sample".split()
    + ID_HEADINGS,
    "label": "language label lang class locale languagename languagecode languageid langid "
    "dialect category target".split(),
    "speaker": [
        f"{noun}{ending}"
        for noun in "speaker spk spkr client talker participant reader narrator informant".split()
        for ending in ("", "id", "name", "no", "nr", "num", "number", "code", "idx", "index")
    ],
    "split": "split set subset partition".split(),
}
TITLE_ROWS = 20  # a header is looked for in so many of a table's first rows
