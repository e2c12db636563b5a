# Run from the folder that holds the corpus; see docs/models.md.
corpus:
  audio: languages/trainingdata
  labels: languages/withSpeakers.csv
  test_audio: languages/testingdata
  test_answers: languages/testingAnswers.csv
split: {train_per_class: all, val_per_class: 8}
train: [tiny, tiny1, tiny2]
models:
  tiny1: {network: whisper, encoder: openai/whisper-tiny, tuned_layers: 3, batch_size: 16, seed: 1}
  tiny2: {network: whisper, encoder: openai/whisper-tiny, tuned_layers: 3, batch_size: 16, seed: 2}
