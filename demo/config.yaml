# The demo: synthetic speech, and schedules short enough for two cores.
# It has its own output folder, so that it can never overwrite real results.
output: results/demo
corpus:
  audio: demo/trainingdata
  labels: demo/trainingData.csv
  test_audio: demo/testingdata
  test_answers: demo/testingAnswers.csv
split: {val_per_class: 12} # six whole voices
models:
  main: {steps: 350}
  augmented: {steps: 200}
enhancement:
  clean: demo/trainingdata
  test_clean: demo/testingdata
  noise: demo/noise
  model: {preset: small, steps: 160}
