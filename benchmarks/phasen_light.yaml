# As phasen_small.yaml, with a thousand more clips of speech and a folder of other noises.
# Run from the folder that holds the corpora; see docs/enhancement.md.
# `noises` has the classes of ESC-10 but chainsaw, fire and rain, which go into `other_noises`.
enhancement:
  noisy: voicebank/noisy_testset_wav
  clean: voicebank/clean_testset_wav
  test_speakers: [p232]
  more_clean: languages/trainingdata
  noise: noises
  model: {preset: light, batch_size: 8}
