# Published corpora, as they are downloaded. A row holds the settings that describe one, just as a
# config would, and is tried at any depth. The first row that fits is taken.
#
# `holds` is the one key that is no setting: a regex that the start of some list must match.

corpus:
  common_voice_hub:
    lists: "transcript/{label}/{split}.tsv"
    listed_in: "../../audio/{label}/{split}"
    speaker_column: client_id
    splits: {validated: none, other: unused, invalidated: unused}
    holds: client.?id
  common_voice: # with its Spontaneous Speech
    lists:
      - "ss-corpus-{label}.tsv"
      - "ss-{split,reported-audios}-{label}.tsv"
      - "{label}/{split}.tsv"
      - "{label}/{split}.csv"
    listed_in: [clips, audios]
    speaker_column: client_id
    splits: {validated: none, unassigned: none, reported-audios: unused}
    holds: client.?id
  fleurs:
    lists: "{label}/{split}.tsv"
    listed_in: "audio/{split}"
    headings: [sentence_id, file, raw_transcription, transcription, characters, samples, gender]
  mls: # Multilingual LibriSpeech
    pattern: '{label,mls_\w+}/{split}/audio/{speaker}/{book}/{_}'
    lists: "mls_{_}/{_}/transcripts.txt"
    listed_in: audio
    headings: [file, transcript]
  ml_superb:
    lists: ["{source}/{label}/transcript_{_}_{split}.txt", "{label}/transcript_{_}_{split}.txt"]
    listed_in: wav
    headings: [file, original, transcript]
  voxpopuli: # its transcribed part
    lists: "{label}/asr_{split}.tsv"
    listed_in: "."
  adi17: # a name starts with its video's id
    pattern:
      - "{split,train}_segments/{label}/{speaker,.{11}}_{_}"
      - "{split}_segments/{speaker,.{11}}_{_}"
    lists: ["adi17_official_{split}_label.txt", "{split}_segments/utt2lang"]
  nist_lre:
    lists: ["{split}_info.tab", 'lre{_,\d+}_{split}_{_,(\w+_)?keys?}.{_,tab|tsv}']
    holds: segmentid

enhancement: # `versions` are folders that each hold all the pairs, of which the first found is read
  voicebank:
    pattern:
      clean: "clean_{split}set{set,.*}_wav/{speaker}_{utterance}"
      noisy: "noisy_{split}set{set,.*}_wav/{speaker}_{utterance}"
  noizeus:
    pattern:
      clean: '{_,(.*/)?}{sentence,sp\d\d}'
      noisy: '{_,(.*/)?}{sentence,sp\d\d}_{noise}_sn{snr,\d+}'
  librimix: # mix_single is the first speaker with noise
    pattern:
      clean: '{split,train-\d+|train|dev|test}/s1/{speaker,\d+}-{mixture}'
      noisy: '{split,train-\d+|train|dev|test}/mix_single/{speaker,\d+}-{mixture}'
    versions: &versions [wav16k/min, wav16k/max, wav8k/min, wav8k/max]
  wham:
    pattern:
      clean: "{split,tr|cv|tt}/s1/{speaker,...}{mixture}"
      noisy: "{split,tr|cv|tt}/mix_single/{speaker,...}{mixture}"
    splits: &wsj0 {tr: train, cv: val, tt: test}
    versions: *versions
  whamr:
    pattern:
      clean: "{split,tr|cv|tt}/s1_anechoic/{speaker,...}{mixture}"
      noisy: "{split,tr|cv|tt}/mix_single_reverb/{speaker,...}{mixture}"
    splits: *wsj0
    versions: *versions
