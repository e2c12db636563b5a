"""Makes the demo's synthetic speech and noise. Needs the espeak-ng and ffmpeg commands.

Every voice speaks every language, so a voice says nothing about the language. Each has a
microphone and a room of its own, as real speakers do.
"""

import csv
import random
import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
SECONDS, RATE = 10, 22_050
CLIPS_A_VOICE = 2
BANDS, MICROPHONE_DB, POSTURE_DB, HISS_DB = 40, 4, 4, -45
VOICES = (
    "m1 m2 m3 m4 m5 m6 m7 m8 f1 f2 f3 f4 f5 adam linda Andy Annie steph paul max "
    "Alex Alicia Andrea antonio aunty benjamin boris Denis ed Gene john Lee"
).split()
TEST_VOICES = ["belinda", "david"]

# The espeak-ng voice, then who, does what, and where or when.
LANGUAGES = {
    "English": (
        "en",
        "The baker|My older sister|A tired driver|Our new neighbour|The young teacher|"
        "That old sailor|His grandmother|The night guard|A curious child|The village doctor",
        "paints a wooden boat|reads the weather report|carries three heavy boxes|"
        "repairs the broken clock|buys fresh strawberries|writes a short letter|"
        "looks for the lost keys|washes the yellow curtains|plays a quiet song|feeds the horses",
        "before breakfast|near the railway bridge|every Thursday|behind the church|"
        "while it rains|with great care|at the edge of the forest|after work|"
        "all through the winter",
    ),
    "Finnish": (
        "fi",
        "Leipuri|Vanhempi siskoni|Väsynyt kuljettaja|Uusi naapurimme|Nuori opettaja|"
        "Vanha merimies|Hänen isoäitinsä|Yövartija|Utelias lapsi|Kylän lääkäri",
        "maalaa puista venettä|lukee säätiedotusta|kantaa painavia laatikoita|"
        "korjaa rikkinäistä kelloa|ostaa tuoreita mansikoita|kirjoittaa lyhyttä kirjettä|"
        "etsii kadonneita avaimia|pesee keltaisia verhoja|soittaa hiljaista laulua|ruokkii hevosia",
        "ennen aamiaista|rautatiesillan lähellä|joka torstai|kirkon takana|sateen aikana|"
        "hyvin huolellisesti|metsän reunassa|työpäivän jälkeen|koko talven",
    ),
    "French": (
        "fr",
        "Le boulanger|Ma grande sœur|Un chauffeur fatigué|Notre nouveau voisin|"
        "La jeune institutrice|Ce vieux marin|Sa grand-mère|Le gardien de nuit|Un enfant curieux|"
        "Le médecin du village",
        "peint un bateau en bois|lit le bulletin météo|porte trois lourdes caisses|"
        "répare la pendule cassée|achète des fraises fraîches|écrit une courte lettre|"
        "cherche les clés perdues|lave les rideaux jaunes|joue une chanson douce|"
        "nourrit les chevaux",
        "avant le déjeuner|près du pont|tous les jeudis|derrière l'église|pendant qu'il pleut|"
        "avec beaucoup de soin|au bord de la forêt|après le travail|pendant tout l'hiver",
    ),
    "Polish": (
        "pl",
        "Piekarz|Moja starsza siostra|Zmęczony kierowca|Nasz nowy sąsiad|Młoda nauczycielka|"
        "Ten stary żeglarz|Jego babcia|Nocny stróż|Ciekawskie dziecko|Wiejski lekarz",
        "maluje drewnianą łódź|czyta prognozę pogody|niesie trzy ciężkie skrzynie|"
        "naprawia zepsuty zegar|kupuje świeże truskawki|pisze krótki list|"
        "szuka zgubionych kluczy|pierze żółte zasłony|gra cichą piosenkę|karmi konie",
        "przed śniadaniem|przy moście kolejowym|w każdy czwartek|za kościołem|podczas deszczu|"
        "bardzo ostrożnie|na skraju lasu|po pracy|przez całą zimę",
    ),
}


def write_mp3(path: Path, data: bytes) -> None:
    """Encode float32 samples."""
    source = ["-f", "f32le", "-ar", str(RATE)]
    path.parent.mkdir(exist_ok=True)
    output = ["-t", str(SECONDS), "-b:a", "16k", "-bitexact", str(path)]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-y", *source, "-i", "-", *output], input=data, check=True
    )


def filtered(wave: np.ndarray, decibels: np.ndarray) -> np.ndarray:
    """Apply gains that are spread evenly from 0 to 8 kHz."""
    hertz = np.fft.rfftfreq(len(wave), 1 / RATE)
    curve = np.interp(hertz, np.linspace(0, 8000, len(decibels)), decibels)
    return np.fft.irfft(np.fft.rfft(wave) * 10 ** (curve / 20), len(wave))


def recorded(wav: bytes, voice: str, take: int) -> bytes:
    """Return espeak-ng's speech as the voice's microphone hears it. The speaker moves a little."""
    own, today = (np.random.default_rng([*voice.encode(), *more]) for more in ([], [0, take]))
    microphone, room = own.normal(0, MICROPHONE_DB, (2, BANDS))
    speech = np.frombuffer(wav[44:], "<i2")[: SECONDS * RATE]
    speech = filtered(speech, microphone + today.normal(0, POSTURE_DB, BANDS))
    hiss = filtered(today.normal(size=len(speech)), room)
    wave = speech / speech.std() + hiss / hiss.std() * 10 ** (HISS_DB / 20)
    return (0.06 * wave).astype("<f4").tobytes()


def speak(folder: str, table: str, voices: list[str], rng: random.Random) -> None:
    rows = []
    for voice in voices:
        for number, language in enumerate(list(LANGUAGES) * CLIPS_A_VOICE):
            code, *slots = LANGUAGES[language]
            sentences = (" ".join(rng.choice(slot.split("|")) for slot in slots) for _ in range(6))
            manner = ["-s", str(rng.randint(150, 185)), "-p", str(rng.randint(35, 65)), "-a", "70"]
            command = [
                "espeak-ng",
                "--stdout",
                "-v",
                f"{code}+{voice}",
                *manner,
                ". ".join(sentences),
            ]
            name = f"{voice.lower()}_{number}.mp3"
            write_mp3(
                HERE / folder / name, recorded(subprocess.check_output(command), voice, number)
            )
            rows.append((name, language, voice.lower()))
    with (HERE / table).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("file", "language", "speaker"), *rows])


def make_noise(rng: np.random.Generator) -> None:
    time = np.arange(SECONDS * RATE) / RATE
    hertz = np.fft.rfftfreq(len(time), 1 / RATE)

    def coloured(slope: float) -> np.ndarray:
        wave = np.fft.irfft(np.fft.rfft(rng.normal(size=len(time))) / (hertz + 40) ** slope)
        return wave / wave.std()

    hum = sum(np.sin(2 * np.pi * 50 * harmonic * time) / harmonic for harmonic in range(1, 12))
    noises = {
        "hiss": coloured(0.3),
        "wind": coloured(1) * (1.2 + np.sin(2 * np.pi * 0.7 * time)),
        "mains": hum + 0.3 * coloured(0.5),
    }
    for name, wave in noises.items():
        samples = (0.1 * wave / wave.std()).astype("<f4").tobytes()
        write_mp3(HERE / "noise" / f"{name}.mp3", samples)


if __name__ == "__main__":
    speak("trainingdata", "trainingData.csv", VOICES, random.Random(0))
    speak("testingdata", "testingAnswers.csv", TEST_VOICES, random.Random(1))
    make_noise(np.random.default_rng(0))
