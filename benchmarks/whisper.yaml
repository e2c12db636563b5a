# Run from the folder that holds the corpus; see docs/models.md.
corpus:
  audio: languages/trainingdata
  labels: languages/withSpeakers.csv
  test_audio: languages/testingdata
  test_answers: languages/testingAnswers.csv
split: {train_per_class: all, val_per_class: 8}
train: [whisper]
