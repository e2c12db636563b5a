"""The languages that Whisper knows, by their codes and their English names."""

import re

from speechmill.corpus.names import folded

# In the order of Whisper's language tokens. Only large-v3 and later have the last.
_IN_ORDER = """
en English, zh Chinese, de German, es Spanish, ru Russian, ko Korean, fr French, ja Japanese,
pt Portuguese, tr Turkish, pl Polish, ca Catalan, nl Dutch, ar Arabic, sv Swedish, it Italian,
id Indonesian, hi Hindi, fi Finnish, vi Vietnamese, he Hebrew, uk Ukrainian, el Greek, ms Malay,
cs Czech, ro Romanian, da Danish, hu Hungarian, ta Tamil, no Norwegian, th Thai, ur Urdu,
hr Croatian, bg Bulgarian, lt Lithuanian, la Latin, mi Maori, ml Malayalam, cy Welsh, sk Slovak,
te Telugu, fa Persian, lv Latvian, bn Bengali, sr Serbian, az Azerbaijani, sl Slovenian,
kn Kannada, et Estonian, mk Macedonian, br Breton, eu Basque, is Icelandic, hy Armenian,
ne Nepali, mn Mongolian, bs Bosnian, kk Kazakh, sq Albanian, sw Swahili, gl Galician, mr Marathi,
pa Punjabi, si Sinhala, km Khmer, sn Shona, yo Yoruba, so Somali, af Afrikaans, oc Occitan,
ka Georgian, be Belarusian, tg Tajik, sd Sindhi, gu Gujarati, am Amharic, yi Yiddish, lo Lao,
uz Uzbek, fo Faroese, ht Haitian Creole, ps Pashto, tk Turkmen, nn Nynorsk, mt Maltese,
sa Sanskrit, lb Luxembourgish, my Burmese, bo Tibetan, tl Tagalog, mg Malagasy, as Assamese,
tt Tatar, haw Hawaiian, ln Lingala, ha Hausa, ba Bashkir, jw Javanese, su Sundanese, yue Cantonese
"""
NAMES: dict[str, str] = dict(entry.strip().split(" ", 1) for entry in _IN_ORDER.split(","))
ALSO_CALLED = {
    "farsi": "Persian",
    "iw": "Hebrew",
    "jv": "Javanese",
    "mandarin": "Chinese",
    "nb": "Norwegian",
}
_BY_SPELLING = NAMES | ALSO_CALLED | {folded(name): name for name in NAMES.values()}
REGION = re.compile(r"[-_][a-z]{2}$")  # as in en-US


def language_named(text: str) -> str | None:
    """Return the name of the language that a name or a code such as de or de-AT stands for."""
    return _BY_SPELLING.get(REGION.sub("", folded(text)))


def languages_of(labels: list[str]) -> dict[str, str]:
    """Return the language of each class that is one, or {} unless most of the classes are.

    Among other words, the class `no` is not Norwegian.
    """
    named = {label: language_named(label) for label in labels}
    languages = {label: language for label, language in named.items() if language}
    return languages if 2 * len(languages) > len(labels) else {}
