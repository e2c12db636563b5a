# Every setting, with its default. Put the ones you change in a file of your own and pass it
# with --configfile. Paths start from the folder that you run in. See docs/configuration.md.

output: results
seed: 0
shards: auto # 256 to 512 clips each, chosen on the first run and then kept
max_rejected: 0.1 # stop when more than this share of the inputs cannot be used

corpus: # or a list of several. With no corpus and no enhancement, the demo runs
  audio: null # the folder of recordings
  pattern: null # what a path means, or a list: "{split}/{label}/{speaker}_{_}.wav"
  labels: null # a table of files and labels, or one for each split; omit it where the folder's layout gives them
  lists: null # a pattern for tables in the folder or its archives: "{label}/{split}.tsv"
  listed_in: null # the folder of such a table's recordings, from the table's own: "audio/{split}"
  headings: [] # for tables that have no header: [file, transcript]
  test_audio: null # a folder of test recordings
  test_list: null # which of them to predict; by default all
  test_answers: null # a table of their labels, for scoring
  layout: auto # or one of those in docs/corpora.md, such as folders, kaldi or common_voice
  file_column: null # these seven name a table's columns, if they have unusual headings
  label_column: null
  speaker_column: null
  split_column: null
  start_column: null # with an end or a duration, for parts of files
  end_column: null
  duration_column: null
  time_unit: auto # or seconds, milliseconds, samples
  ignore_columns: [] # columns that have none of those roles, whatever they look like; they are kept
  splits: {} # what a folder, table or value means: {lre07: test}; or train, val, unused, none
  read_archives: auto # those beside loose recordings are read if a pattern or a list asks for it; or true, false
  max_per_class: null # decode at most this many recordings of a class

classes:
  keep: [] # only these classes; by default all
  drop: [] # not these
  rename: {} # such as {de: German}; classes that get one name become one
  min_clips: auto # smaller classes are set aside; auto: those too small to split

exclude: null # a list of clips or files to leave out, such as an edited review.csv

audio:
  channel: mean # or first, as the recipe does
  clip_seconds: 10.0 # shorter clips are repeated; longer recordings are cut at their pauses
  min_seconds: 0.5 # shorter recordings are rejected

split:
  train_per_class: auto # the smallest class divided 306:70; or a number; or all
  val_per_class: auto # or a number; with 0, clips are only cut and exported
  test_per_class: 0 # for a corpus with no test set: a number, or auto
  order: hashed # or listed: the table's first rows train
  separate: speakers # what may not lie on both sides; or recordings, or clips

augment:
  copies: 20 # views of a clip that are stored, and that a prediction is averaged over
  mode: stored # or online: keep waveforms, and draw fresh views while training
  warp: 0.1 # vocal tract length factors lie within 1 +- this
  view_seconds: auto # 768/858 of the clip

train: [main, augmented] # which entries of `models` to build

export: [caffe] # what the target `export` writes; also waveforms, parquet, webdataset, lhotse, and for pairs wavs

models: # `steps: auto` grows with the corpus; `learning_rate: auto` suits the network; `seed: null` is the one above
  main:
    network: cnn
    preset: compact # or modern: the recipe's layers; or caffe: its solver too
    pictures: plain
    dropout: 0.5
    start_from: null # another model's name, or a model file to carry on from
    steps: auto
    batch_size: 32
    learning_rate: auto
    seed: null
  augmented:
    network: cnn
    preset: auto # that of the model it starts from, or else compact
    pictures: augmented
    dropout: 0.3
    start_from: main # take that model's weights
    steps: auto
    batch_size: 23
    learning_rate: auto
    seed: null
  tdnn:
    network: tdnn
    width: 256 # channels
    crop_seconds: 3.0 # of a clip, for each training example
    start_from: null
    steps: auto
    batch_size: 32
    learning_rate: auto
    seed: null
  whisper:
    network: whisper
    encoder: openai/whisper-small # a Hugging Face name, with @revision if you like; or a folder
    tuned_layers: 0 # the encoder is frozen
    start_from: null
    steps: auto
    batch_size: 32
    learning_rate: auto
    seed: null
  tiny:
    network: whisper
    encoder: openai/whisper-tiny
    tuned_layers: 3 # keep only the first three layers, and fine-tune them
    start_from: null
    steps: auto
    batch_size: 16
    learning_rate: auto
    seed: null
  # mine: {network: "my_module:MyNetwork", input: waveform, arguments: {}}

enhancement:
  root: null # a folder with clean and noisy folders, or a published corpus
  pattern: # what paths below it mean; the sides are paired by the wildcards that they share
    clean: null # "clean/{name}.wav"
    noisy: null # "{noise}_{snr}dB/{name}_{_}.wav"
  splits: {} # as for corpus
  clean: null # or two folders, paired by name
  noisy: null
  pairs: null # or a list of `noisy clean [seconds]`
  test_clean: null # the same three for the test set
  test_noisy: null
  test_pairs: null
  more_clean: null # further clean speech to train on, beside those pairs
  noise: null # a folder of noise, mixed into clean speech
  test_noise: null # noise for the test set alone; by default some of `noise` is held out
  rirs: null # a folder of rooms' impulse responses
  snrs: [0.0, 5.0, 10.0, 15.0] # in dB; each mixture draws one. Or a range: {min: -5, max: 20}
  test_speakers: [] # move these speakers into the test set
  val_speakers: [] # by default, 2 in 28
  separate: speakers # what may not lie on two sides; or only recordings
  segment_seconds: 4.0
  min_seconds: auto # shorter utterances give no segment; auto is half a segment
  model:
    network: phasen # or your own, as my_module:MyEnhancer
    preset: published # or small; or light, which learns soonest on a CPU
    remix: true # train on new pairings of voice and noise, at varied speeds
    start_from: null # a model file
    steps: auto
    batch_size: 4
    learning_rate: auto
    seed: null
  models: {} # several, by name: {a: {preset: small}, b: {network: "my_module:MyEnhancer"}}

compute: # changing these makes nothing stale
  device: auto # a CUDA GPU when there is one; or cpu, or cuda
  precision: auto # bfloat16 where the hardware gains; or float32, or bfloat16
  checkpoint_minutes: 10.0
